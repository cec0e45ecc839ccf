-- sqlq_claim_ready(process_id, min_priority, max_priority, idle, ahead, tasks, is_listed, OUT claims): claims ready jobs
-- in the order of the worker's queue patterns, and gives their ids as a JSON array.
-- Any job can be among the first `idle`. Reading ahead ends at the first job that would have to start at once.
-- Jobs at a full gate become its waiters, up to 1,000 a call; the rest are read past.
-- Locks: tries jobs, unique keys and gates. Never waits.
DROP PROCEDURE IF EXISTS sqlq_claim_ready;
CREATE PROCEDURE sqlq_claim_ready(
    p_process_id BIGINT, p_min_priority INT, p_max_priority INT, p_idle INT, p_ahead INT,
    p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, OUT p_claims LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_began_at DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_wanted INT DEFAULT p_idle + p_ahead;
    DECLARE v_taken, v_parked, v_position INT DEFAULT 0;
    DECLARE v_round, v_passed, v_after_priority, v_count, v_most_args_bytes INT;
    DECLARE v_id, v_after_id, v_rate_slot_id BIGINT;
    DECLARE v_first_name, v_last_name VARBINARY(256);
    DECLARE v_ids, v_plain, v_unkeyed, v_closed_keys, v_rate_slots, v_claims LONGTEXT CHARSET utf8mb4;
    DECLARE v_signature, v_refused_signature VARBINARY(4200);
    DECLARE v_special, v_has_rules, v_needs_keys, v_harmless BOOLEAN;
    DECLARE v_verdict VARCHAR(10);
    DECLARE v_gate VARBINARY(520);
    DECLARE c_locked CURSOR FOR
        SELECT g.id, g.has_rules, g.needs_keys, g.crashes = 0 AND g.args_bytes <= v_most_args_bytes, g.signature
        FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id
        ORDER BY given.position;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_size_limit('read ahead args bytes', v_most_args_bytes);
    patterns: WHILE v_taken < v_wanted DO
        SET v_first_name = NULL, v_position = v_position + 1;
        SELECT first_name, last_name INTO v_first_name, v_last_name
        FROM sqlq_process_queues WHERE process_id = p_process_id AND position = v_position;
        IF v_first_name IS NULL THEN
            LEAVE patterns;
        END IF;
        SET v_after_priority = p_min_priority, v_after_id = 0, v_passed = 0, v_round = 0;

        rounds: WHILE v_taken < v_wanted AND v_round < 32 DO
            -- Each round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
            CALL sqlq_find_candidates(v_first_name, v_last_name, p_max_priority, v_after_priority, v_after_id,
                                      v_closed_keys, p_tasks, p_is_listed, v_wanted - v_taken + LEAST(3 * v_passed, 500), v_ids);
            IF v_ids IS NULL THEN
                LEAVE rounds;
            END IF;
            SET v_round = v_round + 1, v_passed = v_passed + JSON_LENGTH(v_ids) + v_taken, v_unkeyed = NULL;
            -- Beside JSON_TABLE, MySQL needs FOR UPDATE OF; MariaDB lacks it, and skips the comment.
            SELECT COUNT(*), GROUP_CONCAT(j.id ORDER BY j.priority, j.id),
                   MAX(j.crashes > 0 OR j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL
                       OR LENGTH(j.args) > v_most_args_bytes
                       OR j.task IN (SELECT name FROM sqlq_tasks
                                     WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR NOT rerun_interrupted))
            INTO v_count, v_plain, v_special
            FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE j.state = 'ready' FOR UPDATE /*!80000 OF j */ SKIP LOCKED;

            IF v_special OR v_count > v_wanted - v_taken THEN
                SET v_ids = CONCAT('[', v_plain, ']'), v_plain = NULL;
                OPEN c_locked;
                jobs: WHILE v_taken < v_wanted DO
                    SET v_id = NULL;
                    FETCH c_locked INTO v_id, v_has_rules, v_needs_keys, v_harmless, v_signature;
                    IF v_id IS NULL THEN
                        LEAVE jobs;
                    ELSEIF v_harmless AND NOT v_has_rules THEN
                        SET v_plain = CONCAT_WS(',', v_plain, v_id);
                    ELSEIF v_needs_keys AND (v_harmless OR v_taken < p_idle) THEN
                        SET v_unkeyed = CONCAT_WS(',', v_unkeyed, v_id);
                    ELSEIF v_taken >= p_idle THEN
                        SET v_wanted = v_taken;
                        LEAVE jobs;
                    ELSE
                        -- A job with the signature that was just refused gets the same verdict, without asking again.
                        IF NOT v_signature <=> v_refused_signature THEN
                            CALL sqlq_admit(p_process_id, v_id, v_verdict, v_gate, v_rate_slot_id);
                            SET v_refused_signature = IF(v_gate IS NULL, NULL, v_signature),
                                v_rate_slots = CONCAT_WS(',', NULLIF(v_rate_slots, ''), v_rate_slot_id);
                        END IF;
                        IF v_verdict = 'full' AND v_parked < 1000 THEN
                            CALL sqlq_park(v_id, v_gate);
                            SET v_parked = v_parked + 1;
                        ELSEIF v_gate IS NOT NULL
                                AND FIND_IN_SET(HEX(SUBSTRING(v_gate, LOCATE(':', v_gate) + 1)), v_closed_keys) IS NOT TRUE THEN
                            SET v_closed_keys = CONCAT_WS(',', v_closed_keys, HEX(SUBSTRING(v_gate, LOCATE(':', v_gate) + 1)));
                        END IF;
                        IF v_verdict <> 'started' THEN
                            ITERATE jobs;
                        END IF;
                    END IF;
                    SET v_claims = CONCAT_WS(',', v_claims, v_id), v_taken = v_taken + 1;
                END WHILE;
                CLOSE c_locked;
            ELSEIF v_count > 0 THEN
                SET v_claims = CONCAT_WS(',', v_claims, v_plain), v_taken = v_taken + v_count;
            END IF;

            SET v_passed = v_passed - v_taken;
            IF v_plain IS NOT NULL THEN
                CALL sqlq_mark_claimed(p_process_id, CONCAT('[', v_plain, ']'), FALSE, FALSE);
            END IF;
            IF v_unkeyed IS NOT NULL THEN
                CALL sqlq_mark_claimed(p_process_id, CONCAT('[', v_unkeyed, ']'), TRUE, FALSE);
            END IF;
        END WHILE;
    END WHILE;
    -- No job's code runs before this call returns, so each rate's window is moved by the time that the call took.
    IF v_rate_slots <> '' THEN
        UPDATE JSON_TABLE(CONCAT('[', v_rate_slots, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
        SET s.expires_at = s.expires_at + INTERVAL TIMESTAMPDIFF(MICROSECOND, v_began_at, UTC_TIMESTAMP(6)) MICROSECOND;
    END IF;
    SET p_claims = CONCAT('[', v_claims, ']');
END;
