-- sqlq_claim_ready(process_id, min_priority, max_priority, idle, ahead, start_within, tasks, is_listed, OUT claims): claims
-- ready jobs in the order of the worker's queue patterns: up to idle to start now, and up to ahead more. Each round finds
-- the next candidates and takes them.
-- Jobs with gates or unique keys are read ahead only for a worker that starts or hands back each within start_within.
-- A call passes over about 1,000 jobs at most, or 10,000 while it has claimed none, and leaves the rest to the next.
-- MySQL: claims is a list of their ids.
-- Locks: tries jobs, unique keys and gates. Never waits.
DROP PROCEDURE IF EXISTS sqlq_claim_ready;
CREATE PROCEDURE sqlq_claim_ready(
    p_process_id BIGINT, p_min_priority INT, p_max_priority INT, p_idle INT, p_ahead INT, p_start_within DOUBLE,
    p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, OUT p_claims LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_taken, v_seen, v_position INT DEFAULT 0;
    DECLARE v_round, v_after_priority, v_last_priority INT;
    DECLARE v_after_id, v_last_id BIGINT;
    DECLARE v_first_name, v_last_name VARBINARY(256);
    DECLARE v_ids, v_took, v_cursors LONGTEXT CHARSET utf8mb4;
    DECLARE v_met_busy_gate, v_more_may_follow BOOLEAN;
    DECLARE v_may_skip BOOLEAN DEFAULT TRUE;
    DECLARE v_ends VARCHAR(5);
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_first_name = NULL;

    SELECT IF(is_used, COALESCE((SELECT fair_cursors FROM sqlq_processes WHERE id = p_process_id), cursors, '{}'), NULL) INTO v_cursors
    FROM sqlq_fairness WHERE id = 1;
    patterns: LOOP
        SET v_position = v_position + 1, v_after_priority = p_min_priority, v_after_id = 0, v_round = 0;
        SELECT first_name, last_name INTO v_first_name, v_last_name
        FROM sqlq_process_queues WHERE process_id = p_process_id AND position = v_position;
        IF v_first_name IS NULL THEN
            LEAVE patterns;
        END IF;

        rounds: WHILE v_round < 32 DO
            SET v_round = v_round + 1, v_last_priority = v_after_priority, v_last_id = v_after_id;
            -- A round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
            CALL sqlq_find_candidates(
                v_first_name, v_last_name, p_max_priority, v_last_priority, v_last_id, p_tasks, p_is_listed,
                LEAST(p_idle + p_ahead - v_taken + LEAST(3 * (v_seen - v_taken), 1000), 2000), v_ids, v_more_may_follow);
            IF v_ids IS NULL THEN
                LEAVE rounds;
            END IF;

            IF v_cursors IS NULL THEN
                CALL sqlq_take_candidates(
                    p_process_id, v_ids, p_idle - v_taken, p_idle + p_ahead - v_taken, p_start_within, v_took, v_ends, v_met_busy_gate);
            ELSE
                CALL sqlq_take_in_turns(
                    p_process_id, v_ids, p_idle - v_taken, p_idle + p_ahead - v_taken, p_start_within,
                    p_tasks, p_is_listed, v_taken = 0 AND v_round >= 3, v_cursors, v_last_id, v_took, v_ends, v_met_busy_gate);
            END IF;
            SET v_seen = v_seen + JSON_LENGTH(v_ids);
            IF v_took IS NOT NULL THEN
                SET p_claims = CONCAT_WS(',', p_claims, v_took), v_taken = v_taken + JSON_LENGTH(CONCAT('[', v_took, ']'));
            END IF;
            -- Another worker is at a busy gate, and will soon have claimed or parked its jobs.
            IF v_taken >= p_idle + p_ahead OR v_ends = 'claim' OR (v_met_busy_gate AND v_seen - v_taken > 500) THEN
                LEAVE patterns;
            END IF;

            -- After a round that ended early, the next starts from the same job, where the decided jobs are now gone.
            IF v_ends IS NULL AND NOT v_more_may_follow THEN
                LEAVE rounds;
            ELSEIF v_ends IS NULL AND v_seen > v_taken THEN  -- Many queues are read fastest from their start.
                SET v_after_priority = v_last_priority, v_after_id = v_last_id;
            END IF;
            IF v_ends IS NULL AND v_may_skip AND v_seen - v_taken >= 500 THEN
                CALL sqlq_skip_backlog(v_after_id);
                SET v_may_skip = FALSE;
            ELSEIF v_seen - v_taken >= IF(v_taken = 0, 10000, 1000) THEN
                LEAVE patterns;
            END IF;
        END WHILE;
    END LOOP;
END;
