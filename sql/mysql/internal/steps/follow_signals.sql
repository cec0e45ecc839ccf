-- sqlq_follow_signals(note_ids): follows 'signal' notes. A job that waits for one of its signals becomes ready.
-- A signal is dropped if it is not the first of its name, or if its job has finished or is gone.
-- Locks: the caller holds the notes. Tries the jobs.

-- sqlq_is_gone(job_id, OUT is_gone): whether the job has finished or does not exist. One whose producer has not committed
-- can't be read, but its lock shows that it is there.
-- Locks: tries the job.
DROP PROCEDURE IF EXISTS sqlq_is_gone;
CREATE PROCEDURE sqlq_is_gone(p_job_id BIGINT, OUT p_is_gone BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_unfinished INT;
    DECLARE EXIT HANDLER FOR 1205, 3572 SET p_is_gone = FALSE;  -- These are MariaDB's and MySQL's errors for a busy row.

    SELECT COUNT(*) INTO v_unfinished FROM sqlq_job_rows WHERE id = p_job_id AND state <> 'finished';
    -- With that setting, the error would undo the whole call.
    IF v_unfinished = 0 AND NOT @@innodb_rollback_on_timeout THEN
        /*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */
        SELECT COUNT(*) INTO v_unfinished FROM sqlq_job_rows WHERE id = p_job_id AND state <> 'finished' FOR UPDATE /*!80000 NOWAIT */;
    END IF;
    SET p_is_gone = v_unfinished = 0;
END;

DROP PROCEDURE IF EXISTS sqlq_follow_signals;
CREATE PROCEDURE sqlq_follow_signals(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_locked, v_repeats, v_woken, v_gone, v_done LONGTEXT CHARSET utf8mb4;
    DECLARE v_job_id BIGINT;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_is_gone BOOLEAN;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT n.subject_id), ']') INTO v_ids FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id;
    SELECT GROUP_CONCAT(IF(j.state <> 'finished', j.id, NULL)), CONCAT('[', GROUP_CONCAT(IF(j.state <> 'finished', NULL, given.id)), ']')
    INTO v_locked, v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    IF v_locked IS NOT NULL THEN
        CALL sqlq_mark_long(CONCAT('[', v_locked, ']'));
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_repeats FROM (
            SELECT id, ROW_NUMBER() OVER (PARTITION BY job_id, name ORDER BY id) AS place FROM (
                SELECT s.id, s.job_id, s.name FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
                STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
                STRAIGHT_JOIN sqlq_signals s FORCE INDEX (by_job) ON s.job_id = n.subject_id AND s.name = n.line
                UNION  -- A note without a name is about all of its job's signals.
                SELECT s.id, s.job_id, s.name FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
                STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
                STRAIGHT_JOIN sqlq_signals s FORCE INDEX (by_job) ON s.job_id = n.subject_id WHERE n.line IS NULL) noted
            WHERE FIND_IN_SET(job_id, v_locked)) numbered WHERE place > 1;
        DELETE s FROM JSON_TABLE(v_repeats, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_signals s FORCE INDEX (PRIMARY) ON s.id = given.id;
        SELECT CONCAT('[', GROUP_CONCAT(DISTINCT j.id), ']') INTO v_woken FROM JSON_TABLE(CONCAT('[', v_locked, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        STRAIGHT_JOIN sqlq_steps step FORCE INDEX (PRIMARY) ON step.job_id = j.id AND step.name = SUBSTRING(j.waits_on, LENGTH('signal:') + 1)
        STRAIGHT_JOIN JSON_TABLE(IF(step.kind = 'receive_any', step.value, '[null]'), '$[*]' COLUMNS (name VARCHAR(300) CHARSET utf8mb4 PATH '$')) awaited
        STRAIGHT_JOIN sqlq_signals s FORCE INDEX (by_job) ON s.job_id = j.id AND s.name = IF(step.kind = 'receive_any', CAST(awaited.name AS BINARY), step.name)
        WHERE j.wait_kind = 'signal';
        UPDATE JSON_TABLE(v_woken, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'ready', j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL, j.run_at = UTC_TIMESTAMP(6);
    END IF;

    WHILE v_index < JSON_LENGTH(v_ids) DO
        SET v_job_id = JSON_EXTRACT(v_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        CALL sqlq_is_gone(v_job_id, v_is_gone);
        SET v_gone = IF(v_is_gone, CONCAT_WS(',', v_gone, v_job_id), v_gone);
    END WHILE;
    IF v_gone IS NOT NULL THEN
        CALL sqlq_move_signals(CONCAT('[', v_gone, ']'));
        CALL sqlq_drop_signals(CONCAT('[', v_gone, ']'));
    END IF;
    SELECT CONCAT('[', GROUP_CONCAT(n.id), ']') INTO v_done FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id WHERE FIND_IN_SET(n.subject_id, CONCAT_WS(',', v_locked, v_gone));
    CALL sqlq_put_off_notes(p_note_ids, TRUE);
    CALL sqlq_delete_notes(v_done);
END;
