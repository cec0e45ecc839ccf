-- sqlq_take_in_turns(process_id, INOUT job_ids, idle, wanted, start_within, tasks, is_listed, is_stuck, INOUT cursors, INOUT
-- last_id, and three OUT parameters): does as sqlq_take_candidates once any job has had a fair key. It first rotates the candidates, and
-- afterwards moves the worker's cursors. If the rotation gives fewer jobs, the round ends early.
-- MySQL: job_ids become the rotated ones. is_stuck says that two rounds have claimed nothing. Then it may set the cursors
-- to null, and the claim goes on without turns.
-- Locks: as sqlq_take_candidates. The caller holds the process's row.
DROP PROCEDURE IF EXISTS sqlq_take_in_turns;
CREATE PROCEDURE sqlq_take_in_turns(
    p_process_id BIGINT, INOUT p_job_ids LONGTEXT CHARSET utf8mb4, p_idle INT, p_wanted INT, p_start_within DOUBLE,
    p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, p_is_stuck BOOLEAN, INOUT p_cursors LONGTEXT CHARSET utf8mb4,
    INOUT p_last_id BIGINT,
    OUT p_taken LONGTEXT CHARSET utf8mb4, OUT p_ends VARCHAR(5), OUT p_met_busy_gate BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_rotated LONGTEXT CHARSET utf8mb4;
    DECLARE v_is_cut BOOLEAN;

    CALL sqlq_rotate_candidates(p_job_ids, p_cursors, p_tasks, p_is_listed, v_rotated);
    SET v_is_cut = JSON_LENGTH(v_rotated) < JSON_LENGTH(p_job_ids), p_job_ids = COALESCE(v_rotated, p_job_ids);
    CALL sqlq_take_candidates(p_process_id, p_job_ids, p_idle, p_wanted, p_start_within, p_taken, p_ends, p_met_busy_gate);
    IF v_rotated IS NOT NULL THEN
        SET p_last_id = 0;  -- A rotation takes other jobs than those found, so it leaves no id to go on from.
        CALL sqlq_move_cursors(p_process_id, p_cursors, p_is_listed, v_rotated,
                               p_ends IS NULL AND COALESCE(JSON_LENGTH(CONCAT('[', p_taken, ']')), 0) < p_wanted);
    END IF;
    IF v_is_cut THEN
        -- Jobs that open transactions hold would come round for ever, so the claim gives up turns to get past them.
        SET p_ends = COALESCE(p_ends, 'round'), p_cursors = IF(p_is_stuck AND p_taken IS NULL, NULL, p_cursors);
    END IF;
END;
