-- CALL sqlq_restart_from(ids, step): does as sqlq_retry to those of the jobs that have stored a step of this name. Each first
-- forgets that step and the later ones, and its checkpoint if that is later too. The result is the number of jobs that changed.
-- MySQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_restart_from;
CREATE PROCEDURE sqlq_restart_from(p_ids LONGTEXT CHARSET utf8mb4, p_step LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_job_id BIGINT;
    DECLARE v_position, v_changed INT;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_stored_at DATETIME(6);
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_resolve_ids(p_ids);
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(j.id ORDER BY j.id), ''), ']') INTO p_ids FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = j.id AND s.name = CAST(p_step AS BINARY)
    WHERE j.state IN ('failed', 'cancelled') FOR UPDATE /*!80000 OF j, s */;
    WHILE v_index < JSON_LENGTH(p_ids) DO
        SET v_job_id = JSON_EXTRACT(p_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        SELECT position, stored_at INTO v_position, v_stored_at FROM sqlq_steps WHERE job_id = v_job_id AND name = CAST(p_step AS BINARY) FOR UPDATE;
        UPDATE sqlq_long_jobs SET checkpoint = NULL  -- Release 0.2.0 stored only the time of a checkpoint.
        WHERE job_id = v_job_id AND COALESCE(earlier_steps >= v_position, checkpoint_at >= v_stored_at);
        CALL sqlq_forget_from(v_job_id, v_position);
    END WHILE;
    CALL sqlq_change_jobs('retry', p_ids, v_own, v_changed);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_changed AS changed;
END;
