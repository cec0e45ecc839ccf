-- sqlq_hand_over(process_id, outcomes, start_within, tasks, is_listed, OUT claims, OUT handed): a shortcut for a low limit
-- with a long line, where each call would free a place, promote a waiter and admit it. When nothing else is ready, the
-- place of a job that has succeeded goes straight to the first waiter, which is claimed. It does only what the usual
-- routines would, and leaves any doubtful case to them.
-- MySQL: outcomes has one to four entries. claims is a list of the ids of the jobs that were claimed, and handed their
-- number.
-- Locks: waits for the jobs that succeeded, in id order. Tries their gates, their slots and the waiters.
DROP PROCEDURE IF EXISTS sqlq_hand_over;
CREATE PROCEDURE sqlq_hand_over(
    p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_start_within DOUBLE, p_tasks LONGTEXT CHARSET utf8mb4,
    p_is_listed BOOLEAN, OUT p_claims LONGTEXT CHARSET utf8mb4, OUT p_handed INT)
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_first BIGINT DEFAULT JSON_VALUE(p_outcomes, '$[0].id');
    DECLARE v_second BIGINT DEFAULT JSON_VALUE(p_outcomes, '$[1].id');
    DECLARE v_third BIGINT DEFAULT JSON_VALUE(p_outcomes, '$[2].id');
    DECLARE v_fourth BIGINT DEFAULT JSON_VALUE(p_outcomes, '$[3].id');
    DECLARE v_left INT DEFAULT JSON_LENGTH(p_outcomes);
    DECLARE v_job_id, v_slot_id, v_next_id, v_count BIGINT;
    DECLARE v_gate VARBINARY(520);
    DECLARE v_queue VARBINARY(255);
    DECLARE v_fair_key VARBINARY(512);
    DECLARE v_priority INT;
    DECLARE v_lasts DOUBLE;
    DECLARE v_is_found BOOLEAN DEFAULT TRUE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_is_found = FALSE;

    -- No statement here has JSON_TABLE or a temporary table, since each of those costs as much as five simple statements.
    SET p_handed = 0;
    SELECT COUNT(*) INTO v_count FROM sqlq_slots FORCE INDEX (to_release) WHERE job_id = v_first;
    IF v_count <> 1 OR NOT CAST(JSON_EXTRACT(p_outcomes, '$[*].outcome') AS BINARY)
                           <=> CONCAT('["finished"', REPEAT(', "finished"', v_left - 1), ']') THEN
        LEAVE body;
    END IF;
    SELECT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'ready')
           OR EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = 'empty worker') INTO v_count;
    IF v_count THEN
        LEAVE body;
    END IF;
    SELECT COUNT(*) INTO v_count FROM sqlq_job_rows FORCE INDEX (PRIMARY)
    WHERE id IN (v_first, v_second, v_third, v_fourth) AND process_id = p_process_id AND holds_slot AND NOT is_watched AND NOT has_terms
      AND COALESCE(rate_gate, freed_key, unique_key) IS NULL FOR UPDATE;
    IF v_count < v_left THEN
        LEAVE body;
    END IF;

    jobs: WHILE v_left > 0 DO
        SET v_job_id = CASE v_left WHEN 1 THEN v_first WHEN 2 THEN v_second WHEN 3 THEN v_third ELSE v_fourth END,
            v_left = v_left - 1, v_is_found = TRUE;
        SELECT MIN(id), MIN(gate), COUNT(*) INTO v_slot_id, v_gate, v_count FROM sqlq_slots FORCE INDEX (to_release) WHERE job_id = v_job_id;
        SELECT id INTO v_slot_id FROM sqlq_slots WHERE id = v_slot_id AND (expires_at <= v_now) IS NOT TRUE FOR UPDATE SKIP LOCKED;
        SELECT v_count INTO v_count FROM sqlq_gate_locks WHERE id = CRC32(v_gate) & 4095 FOR UPDATE SKIP LOCKED;
        SELECT id, queue, priority, fair_key INTO v_next_id, v_queue, v_priority, v_fair_key FROM sqlq_job_rows FORCE INDEX (to_promote)
        WHERE waits_on = v_gate AND queue >= ''
          /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
        ORDER BY queue, priority, fair_key, id LIMIT 1;
        IF NOT v_is_found OR v_count <> 1 THEN
            ITERATE jobs;
        END IF;
        SELECT COALESCE(IF(r.limit_key IS NULL, NULL, r.limit_duration), r.default_concurrency_control_period) INTO v_lasts
        FROM sqlq_job_rules r LEFT JOIN sqlq_capacities c ON c.gate = v_gate
        WHERE r.id = v_next_id AND NOT r.lacks_keys AND COALESCE(r.rate_key, r.unique_key, r.hold_gate) IS NULL AND (r.own_key IS NULL OR r.limit_key IS NULL)
          AND r.expires_at IS NULL
          AND CONCAT('limit:', COALESCE(r.own_key, r.limit_key)) = v_gate
          AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(r.task), p_tasks) > 0) = p_is_listed)
          AND IF(r.own_key IS NULL, COALESCE(c.capacity, r.limit_to), IF(c.gate IS NULL, r.own_limit, NULL)) = (
              SELECT SUM(s.places) FROM sqlq_slots s FORCE INDEX (to_count)
              WHERE s.gate = v_gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > v_now))
          AND (SELECT TRUE FROM sqlq_serves s WHERE s.process_id = p_process_id AND v_queue BETWEEN s.first_name AND s.last_name
                                                AND r.priority BETWEEN s.min_priority AND s.max_priority LIMIT 1)
          AND NOT EXISTS (SELECT 1 FROM sqlq_pauses WHERE queue = v_queue)
          AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = v_gate
                            AND (queue > v_queue OR (queue = v_queue AND priority = v_priority AND fair_key > v_fair_key))
                          /*!80000 AND LENGTH(task) > 0 */);
        SELECT id INTO v_next_id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE v_is_found AND id = v_next_id AND waits_on = v_gate AND (needs_workflows AND FIND_IN_SET('-', p_tasks)) IS NOT TRUE FOR UPDATE SKIP LOCKED;
        IF v_is_found THEN
            UPDATE sqlq_job_rows
            SET state = 'claimed', process_id = p_process_id, attempts = attempts + 1, started_at = v_now, holds_slot = TRUE,
                wait_kind = NULL, waits_on = NULL
            WHERE id = v_next_id;
            UPDATE sqlq_slots
            SET job_id = v_next_id, expires_at = v_now + INTERVAL ROUND((v_lasts + COALESCE(p_start_within, 0)) * 1e6) MICROSECOND
            WHERE id = v_slot_id;
            SET p_claims = CONCAT_WS(',', p_claims, v_next_id), p_handed = p_handed + 1;
        END IF;
    END WHILE;
END;
