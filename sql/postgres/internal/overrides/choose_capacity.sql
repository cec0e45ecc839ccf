-- sqlq_choose_capacity(gate): puts in force the gate's live override of the highest layer, or else none. A task's stop
-- also lies under a later timed limit of the task's name. Where that changes anything, the gate's waiters are looked at
-- again, and a window that has become shorter applies to the places in use.
-- Locks: the caller holds the settings row. Then as sqlq_shorten_windows.
CREATE OR REPLACE FUNCTION sqlq_choose_capacity(p_gate text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_old sqlq_capacities;
    v_new sqlq_capacities;
BEGIN
    SELECT * INTO v_old FROM sqlq_capacities WHERE gate = p_gate;
    SELECT p_gate, (array_agg(capacity ORDER BY layer DESC))[1], (array_agg(per ORDER BY per IS NULL, layer DESC))[1] INTO v_new
    FROM sqlq_live_overrides(v_now) o WHERE gate = p_gate AND NOT (starts_with(p_gate, 'limit:pysqlq.task/') AND EXISTS (
        SELECT FROM sqlq_live_overrides(v_now) above WHERE above.subject = o.subject AND above.layer > o.layer AND above.id + 0 > o.id));
    IF (v_old.capacity, v_old.per) IS NOT DISTINCT FROM (v_new.capacity, v_new.per) THEN
        RETURN;
    END IF;
    DELETE FROM sqlq_capacities WHERE gate = p_gate;
    INSERT INTO sqlq_capacities SELECT (v_new).* WHERE v_new.capacity IS NOT NULL;
    INSERT INTO sqlq_slots (gate, expires_at) SELECT p_gate, 'epoch' FROM sqlq_waiters(p_gate, 1) LIMIT 1;
    IF v_old.per IS DISTINCT FROM v_new.per THEN
        PERFORM sqlq_shorten_windows(CASE WHEN is_prefix THEN p_gate || '/' ELSE p_gate END, is_prefix, max(coalesce(v_new.per, per))) FROM (
            SELECT g.gate = p_gate AND g.has_key AS is_prefix, CASE WHEN g.gate = p_gate THEN coalesce(g.per, 1) ELSE t.rate_per END AS per
            FROM sqlq_task_groups() g JOIN sqlq_tasks t USING (name) WHERE starts_with(p_gate || '/', g.gate || '/')) underneath
        GROUP BY is_prefix HAVING max(coalesce(v_new.per, per)) < max(coalesce(v_old.per, per));
    END IF;
END $$;
