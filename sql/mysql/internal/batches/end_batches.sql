-- sqlq_end_batches(batch_ids, OUT held_open): ends batches whose counts show no member left to wait for. One that was asked
-- to cancel ends cancelled. Any other finishes if all its members did, and otherwise fails.
-- MySQL: it leaves one that has a note about its members, since following that note will bring it here again. held_open is
-- a list of the batches that a producer is still adding to.
-- Locks: the caller holds the batches' jobs. Tries their rows in sqlq_batch_locks.
DROP PROCEDURE IF EXISTS sqlq_end_batches;
CREATE PROCEDURE sqlq_end_batches(p_batch_ids LONGTEXT CHARSET utf8mb4, OUT p_held_open LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_locked LONGTEXT CHARSET utf8mb4 DEFAULT p_batch_ids;
    DECLARE v_closed, v_finished, v_failed, v_cancelled, v_errors LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    CALL sqlq_lock_batches(v_locked);
    IF NOT JSON_LENGTH(v_locked) <=> JSON_LENGTH(p_batch_ids) THEN
        SELECT GROUP_CONCAT(id) INTO p_held_open FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        WHERE NOT FIND_IN_SET(id, COALESCE(SUBSTRING(v_locked, 2, LENGTH(v_locked) - 2), ''));
    END IF;
    -- This statement sees the note of every producer that had the lock before.
    SELECT CONCAT('[', GROUP_CONCAT(j.id), ']'), CONCAT('[', GROUP_CONCAT(IF(j.cancel_requested, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(NOT j.cancel_requested AND c.finished = c.total, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(NOT j.cancel_requested AND c.finished < c.total, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(c.finished = c.total, NULL, JSON_ARRAY(j.id, CONCAT(
               'Members did not succeed: ', c.failed, ' failed and ', c.cancelled, ' cancelled, of ', c.total)))), ']')
    INTO v_closed, v_cancelled, v_finished, v_failed, v_errors FROM JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = given.id
    WHERE (SELECT 1 FROM sqlq_notes n FORCE INDEX (by_subject)
           WHERE n.subject_id = given.id AND n.kind IN ('count', 'cancel', 'retry', 'restore', 'restart', 'reset') LIMIT 1) IS NULL;

    UPDATE JSON_TABLE(v_closed, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id SET l.is_open = FALSE;
    IF v_errors IS NOT NULL THEN
        UPDATE JSON_TABLE(v_errors, '$[*]' COLUMNS (id BIGINT PATH '$[0]', error VARCHAR(200) PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.error = given.error;
    END IF;
    IF v_finished IS NOT NULL THEN
        CALL sqlq_set_ending('finished', v_finished, NULL, NULL, v_count);
    END IF;
    IF v_failed IS NOT NULL THEN
        CALL sqlq_set_ending('failed', v_failed, NULL, NULL, v_count);
    END IF;
    IF v_cancelled IS NOT NULL THEN
        CALL sqlq_set_ending('cancelled', v_cancelled, NULL, NULL, v_count);
    END IF;
END;
