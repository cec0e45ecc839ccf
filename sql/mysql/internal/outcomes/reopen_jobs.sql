-- sqlq_reopen_jobs(job_ids, OUT changed): the part of sqlq_set_ending that puts jobs which had ended back in the queue. A
-- batch, a dependent that was never let run, a debounced job and one that lost its turn wait until they have been looked at again.
-- Locks: the caller holds the jobs. Tries the locks of the batches that they are, or are in.
DROP PROCEDURE IF EXISTS sqlq_reopen_jobs;
CREATE PROCEDURE sqlq_reopen_jobs(p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_waits, v_batch_ids, v_debounced, v_held LONGTEXT CHARSET utf8mb4;

    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(JSON_ARRAY(
               j.id, CASE WHEN j.task = 'pysqlq.batch' THEN 'members' WHEN j.awaited_parents IS NOT NULL THEN 'after'
                          WHEN j.debounce_key IS NOT NULL THEN 'debounce' WHEN j.awaits_turn THEN 'order' ELSE '' END)), ']'),
           CONCAT('[', NULLIF(CONCAT_WS(',', GROUP_CONCAT(DISTINCT j.batch_id), GROUP_CONCAT(IF(j.task = 'pysqlq.batch', j.id, NULL))), ''), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.debounce_key IS NULL, NULL, j.id)), ']')
    INTO p_changed, v_waits, v_batch_ids, v_debounced FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.state IN ('failed', 'cancelled') FOR UPDATE /*!80000 OF j */;
    UPDATE JSON_TABLE(v_waits, '$[*]' COLUMNS (id BIGINT PATH '$[0]', kind VARCHAR(20) PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.attempts = 0, j.crashes = 0, j.lone_crashes = 0, j.suspect_group = NULL, j.cancel_requested = FALSE, j.cancelled_by = NULL,
        j.started_at = IF(j.is_long, j.started_at, NULL), j.finished_at = NULL, j.unknown_since = NULL,
        j.state = CASE given.kind WHEN '' THEN 'ready' WHEN 'debounce' THEN 'scheduled' ELSE 'blocked' END, j.wait_kind = NULLIF(given.kind, ''),
        j.waits_on = CASE given.kind WHEN 'order' THEN CONCAT('order:', j.order_key) WHEN 'debounce' THEN 'earlier job' ELSE NULLIF(CAST(given.kind AS BINARY), '') END,
        j.run_at = IF(given.kind IN ('members', 'after'), j.run_at, v_now), j.error = IF(given.kind IN ('members', 'after'), NULL, j.error);
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT IF(kind = 'members', 'count', 'dependent'), id
    FROM JSON_TABLE(v_waits, '$[*]' COLUMNS (id BIGINT PATH '$[0]', kind VARCHAR(20) PATH '$[1]')) given WHERE kind IN ('members', 'after');
    IF v_debounced IS NOT NULL THEN
        CALL sqlq_note_debounced(v_debounced);
    END IF;

    -- A member may run, and add to its batch, before the note that reopens the batch has been followed.
    IF v_batch_ids IS NOT NULL THEN
        CALL sqlq_open_batches(v_batch_ids, v_held);
    END IF;
END;
