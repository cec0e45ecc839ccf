-- sqlq_override_tasks(): writes the overrides of whole groups and tasks into sqlq_tasks, where enqueueing
-- and claiming find them at no further cost. A task that declares no limit or rate gets one whose key is its name.
-- A task that was never published has a row while one of its jobs has paused it, whose current_name is its own name.
-- Every gate with waiters is then looked at again, as its capacity or its key may have changed.
-- Locks: the caller holds the settings row, and so nobody else holds the tasks.
CREATE OR REPLACE FUNCTION sqlq_override_tasks() RETURNS void
LANGUAGE plpgsql SET enable_hashjoin = on AS $$
BEGIN
    INSERT INTO sqlq_tasks (name, current_name) SELECT substr(gate, 19), substr(gate, 19) FROM sqlq_capacities
    WHERE gate > 'limit:pysqlq.task/' AND gate < 'limit:pysqlq.task0' ON CONFLICT DO NOTHING;
    UPDATE sqlq_tasks t
    SET is_stopped = w.stops, is_overridden = coalesce(new_limit, new_rate) IS NOT NULL,
        declared_limit_to = declared_limit, declared_rate_to = declared_rate, declared_rate_per = declared_per,
        limit_to = coalesce(new_limit, declared_limit), rate_to = coalesce(new_rate, declared_rate),
        rate_per = coalesce(new_per, declared_per, CASE WHEN new_rate IS NOT NULL THEN 1 END),
        limit_key = CASE WHEN declared_limit IS NOT NULL THEN t.limit_key WHEN new_limit IS NOT NULL THEN w.current_name END,
        rate_key = CASE WHEN declared_rate IS NOT NULL THEN t.rate_key WHEN new_rate IS NOT NULL THEN w.current_name END
    FROM (SELECT l.name, l.current_name, l.capacity AS declared_limit, r.capacity AS declared_rate, r.per AS declared_per,
                 lc.capacity AS new_limit, rc.capacity AS new_rate, rc.per AS new_per, stop.gate IS NOT NULL AS stops
          FROM sqlq_task_groups() l JOIN sqlq_task_groups() r ON r.name = l.name AND r.kind = 'rate'
          LEFT JOIN sqlq_capacities lc ON lc.gate = l.gate LEFT JOIN sqlq_capacities rc ON rc.gate = r.gate
          LEFT JOIN sqlq_capacities stop ON stop.gate = l.task_gate WHERE l.kind = 'limit') w
    WHERE t.name = w.name AND (t.is_stopped OR t.is_overridden OR w.stops OR coalesce(new_limit, new_rate) IS NOT NULL);
    DELETE FROM sqlq_tasks WHERE current_name = name AND NOT (is_stopped OR is_overridden);
    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 'epoch' FROM sqlq_waited_gates();
    PERFORM sqlq_wake();
END $$;
