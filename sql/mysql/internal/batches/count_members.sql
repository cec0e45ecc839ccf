-- sqlq_count_members(note_ids): follows 'count' notes. It reopens the batches that had ended, and ends those with no member
-- left to wait for. A cancelled batch stays so if a failed member has only been cancelled too.
-- MySQL: it first adds the notes to their batches' counts. A batch whose job is gone loses its other rows.
-- Locks: the caller holds the notes. Tries the batches' jobs, which guard the counts, then as sqlq_end_batches.

-- sqlq_drop_batches(batch_ids, OUT held_open): deletes the rows of batches whose jobs are no longer kept.
-- held_open is a list of the batches that a producer is still adding to.
-- Locks: tries their rows in sqlq_batch_locks.
DROP PROCEDURE IF EXISTS sqlq_drop_batches;
CREATE PROCEDURE sqlq_drop_batches(p_batch_ids LONGTEXT CHARSET utf8mb4, OUT p_held_open LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_locked LONGTEXT CHARSET utf8mb4 DEFAULT p_batch_ids;

    CALL sqlq_lock_batches(v_locked);
    DELETE l FROM JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id;
    DELETE c FROM JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = given.id;
    SELECT GROUP_CONCAT(l.id) INTO p_held_open FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id;
END;

DROP PROCEDURE IF EXISTS sqlq_count_members;
CREATE PROCEDURE sqlq_count_members(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_sums, v_busy, v_gone, v_to_reopen, v_latecomers, v_complete, v_closed, v_not_opened, v_not_ended, v_not_dropped LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    SELECT CONCAT('[', GROUP_CONCAT(JSON_OBJECT('id', subject_id, 'notes', note_ids, 'tries', tries, 'added_after', added_after,
                                                'total', total, 'finished', finished, 'failed', failed, 'cancelled', cancelled)), ']')
    INTO v_sums FROM (
        SELECT n.subject_id, GROUP_CONCAT(n.id) AS note_ids, MAX(n.tries) AS tries, SUM(n.total) AS total, SUM(n.finished) AS finished,
               SUM(n.failed) AS failed, SUM(n.cancelled) AS cancelled, MIN(IF(n.total > 0, n.after_id, NULL)) AS added_after
        FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id GROUP BY n.subject_id) sums;
    SELECT CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, given.batch, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, NULL, given.notes)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.state <> 'finished', given.batch, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.state = 'failed' OR (j.state = 'cancelled' AND given.failed + given.cancelled <> given.total), j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.state = 'blocked' AND j.cancel_requested AND given.total > 0, given.batch, NULL)), ']')
    INTO v_busy, p_note_ids, v_complete, v_to_reopen, v_latecomers FROM JSON_TABLE(v_sums, '$[*]' COLUMNS (
        batch JSON PATH '$', id BIGINT PATH '$.id', notes LONGTEXT CHARSET utf8mb4 PATH '$.notes', total BIGINT PATH '$.total',
        failed BIGINT PATH '$.failed', cancelled BIGINT PATH '$.cancelled')) given
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    CALL sqlq_delete_notes(p_note_ids);

    UPDATE JSON_TABLE(v_complete, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', total BIGINT PATH '$.total', finished BIGINT PATH '$.finished', failed BIGINT PATH '$.failed',
        cancelled BIGINT PATH '$.cancelled')) given
    STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = given.id
    SET c.total = c.total + given.total, c.finished = c.finished + given.finished, c.failed = c.failed + given.failed,
        c.cancelled = c.cancelled + given.cancelled;
    SELECT CONCAT('[', GROUP_CONCAT(IF(c.total = c.finished + c.failed + c.cancelled, c.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(l.is_open, NULL, c.id)), ']')
    INTO v_complete, v_closed FROM JSON_TABLE(v_complete, '$[*]' COLUMNS (id BIGINT PATH '$.id')) given
    STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = given.id
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id;

    IF v_latecomers IS NOT NULL THEN  -- A job that joins a batch while that is being cancelled is cancelled too.
        INSERT INTO sqlq_notes (kind, subject_id, after_id)
        SELECT 'cancel', id, after_id
        FROM JSON_TABLE(v_latecomers, '$[*]' COLUMNS (id BIGINT PATH '$.id', after_id BIGINT PATH '$.added_after')) given;
    END IF;
    IF v_to_reopen IS NOT NULL THEN
        CALL sqlq_set_ending('reopened', v_to_reopen, NULL, NULL, v_count);
    END IF;
    IF v_closed IS NOT NULL THEN  -- Its lock may have been held when it reopened.
        CALL sqlq_open_batches(v_closed, v_not_opened);
    END IF;
    IF v_complete IS NOT NULL THEN
        CALL sqlq_end_batches(v_complete, v_not_ended);
    END IF;
    IF v_busy IS NOT NULL THEN  -- A job that could not be locked may also be gone.
        SELECT CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, NULL, given.notes)), ']'), CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, given.notes, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, given.id, NULL)), ']')
        INTO v_busy, p_note_ids, v_gone
        FROM JSON_TABLE(v_busy, '$[*]' COLUMNS (id BIGINT PATH '$.id', notes LONGTEXT CHARSET utf8mb4 PATH '$.notes')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
        CALL sqlq_put_off_notes(v_busy, TRUE);
    END IF;
    IF v_gone IS NOT NULL THEN
        CALL sqlq_delete_notes(p_note_ids);
        CALL sqlq_drop_batches(v_gone, v_not_dropped);
    END IF;
    IF COALESCE(v_not_opened, v_not_ended, v_not_dropped) IS NOT NULL THEN  -- The producer may roll back, and then no other note would come.
        INSERT INTO sqlq_notes (kind, subject_id, tries, due_at)
        SELECT 'count', id, LEAST(tries + 1, 30), UTC_TIMESTAMP(6) + INTERVAL 1000 * (tries + 1) * (tries + 1) MICROSECOND
        FROM JSON_TABLE(v_sums, '$[*]' COLUMNS (id BIGINT PATH '$.id', tries INT PATH '$.tries')) given
        WHERE FIND_IN_SET(id, CONCAT_WS(',', v_not_opened, v_not_ended, v_not_dropped));
    END IF;
END;
