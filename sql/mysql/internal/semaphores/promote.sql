-- sqlq_promote(gate, flood, OUT promoted): makes ready as many waiters as the gate has free slots, by priority, in
-- every queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- Given flood, a gate with any free slot lets up to 10,000 waiters of each queue go.
-- Locks: the caller holds the gate. Tries the waiters.
DROP PROCEDURE IF EXISTS sqlq_promote;
CREATE PROCEDURE sqlq_promote(p_gate VARBINARY(520), p_flood BOOLEAN, OUT p_promoted INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_queue VARBINARY(255) DEFAULT '';
    DECLARE v_best_id, v_free BIGINT;
    DECLARE v_wanted, v_found, v_changed INT;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_lacks_keys BOOLEAN;
    DECLARE v_unfinished BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SET p_promoted = 0;
    queues: LOOP
        SET v_best_id = NULL, v_free = 0;
        SELECT queue, id INTO v_queue, v_best_id FROM sqlq_job_rows FORCE INDEX (to_promote)
        WHERE waits_on = p_gate AND queue > v_queue ORDER BY queue, priority, id LIMIT 1;
        IF v_best_id IS NULL THEN
            LEAVE queues;
        END IF;
        -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
        SELECT LEAST(IF(own_gate = p_gate, own_capacity, 2147483647), IF(limit_gate = p_gate, limit_capacity, 2147483647),
                     IF(rate_gate = p_gate, rate_capacity, 2147483647))
               - (SELECT COUNT(job_id) FROM sqlq_slots FORCE INDEX (to_count) WHERE gate = p_gate)
        INTO v_free FROM sqlq_job_gates WHERE id = v_best_id;
        IF v_free > 0 THEN
            SET v_wanted = IF(p_flood, 10000, LEAST(v_free, 1000));
            SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id), ']') INTO v_found, v_ids FROM (
                SELECT id FROM sqlq_job_rows FORCE INDEX (to_promote)
                WHERE waits_on = p_gate AND queue = v_queue ORDER BY priority, id LIMIT v_wanted) best;
            SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']'),
                   MAX((SELECT t.key_rule IS NOT NULL AND NOT t.key_rule <=> j.key_rule FROM sqlq_tasks t WHERE t.name = j.task))
            INTO v_changed, v_ids, v_any_lacks_keys
            FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE j.waits_on = p_gate FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
            UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'ready', j.wait_kind = NULL, j.waits_on = NULL;
            -- A job whose keys are out of date may go to another gate, and leave its place here unused.
            SET p_promoted = p_promoted + v_changed,
                v_unfinished = v_unfinished OR v_any_lacks_keys IS TRUE OR v_changed < v_found
                               OR (v_changed = 1000 AND v_free > 1000);
        END IF;
    END LOOP;
    IF v_unfinished THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, '1970-01-01');
    END IF;
END;
