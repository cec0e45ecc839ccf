-- sqlq_override_tasks(): writes the overrides of whole groups and tasks into sqlq_tasks, where enqueueing
-- and claiming find them at no further cost. A task that declares no limit or rate gets one whose key is its name.
-- A task that was never published has a row while one of its jobs has paused it, whose current_name is its own name.
-- Every gate with waiters is then looked at again, as its capacity or its key may have changed.
-- Locks: the caller holds the settings row, and so nobody else holds the tasks.
DROP PROCEDURE IF EXISTS sqlq_override_tasks;
CREATE PROCEDURE sqlq_override_tasks()
SQL SECURITY INVOKER BEGIN
    DECLARE v_name, v_current_name VARBINARY(255);
    DECLARE v_declared_limit, v_declared_rate, v_limit, v_rate INT;
    DECLARE v_declared_per, v_per DOUBLE;
    DECLARE v_stops BOOLEAN;
    DECLARE v_gate VARBINARY(520) DEFAULT '';
    DECLARE c_tasks CURSOR FOR
        SELECT w.* FROM (
            SELECT l.name, l.current_name, l.capacity AS declared_limit, r.capacity AS declared_rate, r.per AS declared_per,
                   lc.capacity AS new_limit, rc.capacity AS new_rate, rc.per AS new_per, stop.gate IS NOT NULL AS stops
            FROM sqlq_task_groups l JOIN sqlq_task_groups r ON r.name = l.name AND r.kind = 'rate'
            LEFT JOIN sqlq_capacities lc ON lc.gate = l.gate LEFT JOIN sqlq_capacities rc ON rc.gate = r.gate
            LEFT JOIN sqlq_capacities stop ON stop.gate = l.task_gate WHERE l.kind = 'limit') w
        STRAIGHT_JOIN sqlq_tasks t ON t.name = w.name
        WHERE t.is_stopped OR t.is_overridden OR w.stops OR COALESCE(new_limit, new_rate) IS NOT NULL;

    INSERT INTO sqlq_tasks (name, current_name) SELECT SUBSTRING(gate, 19), SUBSTRING(gate, 19) FROM sqlq_capacities
    WHERE gate > 'limit:pysqlq.task/' AND gate < 'limit:pysqlq.task0' AND SUBSTRING(gate, 19) NOT IN (SELECT name FROM sqlq_tasks);
    OPEN c_tasks;
    BEGIN
        DECLARE EXIT HANDLER FOR NOT FOUND CLOSE c_tasks;
        LOOP
            FETCH c_tasks INTO v_name, v_current_name, v_declared_limit, v_declared_rate, v_declared_per, v_limit, v_rate, v_per, v_stops;
            UPDATE sqlq_tasks
            SET is_stopped = v_stops, is_overridden = COALESCE(v_limit, v_rate) IS NOT NULL,
                declared_limit_to = v_declared_limit, declared_rate_to = v_declared_rate, declared_rate_per = v_declared_per,
                limit_to = COALESCE(v_limit, v_declared_limit), rate_to = COALESCE(v_rate, v_declared_rate),
                rate_per = COALESCE(v_per, v_declared_per, IF(v_rate IS NULL, NULL, 1)),
                limit_key = CASE WHEN v_declared_limit IS NOT NULL THEN limit_key WHEN v_limit IS NOT NULL THEN v_current_name END,
                rate_key = CASE WHEN v_declared_rate IS NOT NULL THEN rate_key WHEN v_rate IS NOT NULL THEN v_current_name END
            WHERE name = v_name;
            DELETE FROM sqlq_tasks WHERE name = v_name AND current_name = name AND NOT (is_stopped OR is_overridden);
        END LOOP;
    END;
    gates: LOOP
        CALL sqlq_next_waited_gate(v_gate);
        IF v_gate IS NULL THEN
            LEAVE gates;
        END IF;
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
    END LOOP;
END;
