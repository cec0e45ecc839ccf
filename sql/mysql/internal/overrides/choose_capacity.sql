-- sqlq_choose_capacity(gate): puts in force the gate's live override of the highest layer, or else none. A task's stop
-- also lies under a later timed limit of the task's name. Where that changes anything, the gate's waiters are looked at
-- again, and a window that has become shorter applies to the places in use.
-- Locks: the caller holds the settings row. Then as sqlq_shorten_windows.
DROP PROCEDURE IF EXISTS sqlq_choose_capacity;
CREATE PROCEDURE sqlq_choose_capacity(p_gate VARBINARY(520))
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_old_capacity, v_capacity INT;
    DECLARE v_old_per, v_per, v_window DOUBLE;
    DECLARE v_is_prefix, v_has_waiters BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT capacity, per INTO v_old_capacity, v_old_per FROM sqlq_capacities WHERE gate = p_gate;
    SELECT o.capacity, (SELECT per FROM sqlq_live_overrides WHERE gate = p_gate AND per IS NOT NULL ORDER BY layer DESC LIMIT 1),
           EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = p_gate)
    INTO v_capacity, v_per, v_has_waiters FROM (SELECT 1) one LEFT JOIN sqlq_live_overrides o ON o.gate = p_gate AND NOT (
        p_gate LIKE 'limit:pysqlq.task/%' AND EXISTS (SELECT 1 FROM sqlq_live_overrides above WHERE above.subject = o.subject AND above.layer > o.layer AND above.id > o.id))
    ORDER BY o.layer DESC LIMIT 1;
    IF v_old_capacity <=> v_capacity AND v_old_per <=> v_per THEN
        LEAVE body;
    ELSEIF v_capacity IS NULL THEN
        DELETE FROM sqlq_capacities WHERE gate = p_gate;
    ELSE
        REPLACE INTO sqlq_capacities (gate, capacity, per) VALUES (p_gate, v_capacity, v_per);
    END IF;
    IF v_has_waiters THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, '1970-01-01');
    END IF;
    IF NOT v_old_per <=> v_per THEN
        SELECT MAX(is_prefix), IF(MAX(COALESCE(v_per, per)) < MAX(COALESCE(v_old_per, per)), MAX(COALESCE(v_per, per)), NULL) INTO v_is_prefix, v_window FROM (
            SELECT g.gate = p_gate AND g.has_key AS is_prefix, IF(g.gate = p_gate, COALESCE(g.per, 1), t.rate_per) AS per
            FROM sqlq_task_groups g JOIN sqlq_tasks t USING (name) WHERE LOCATE(CONCAT(g.gate, '/'), CONCAT(p_gate, '/')) = 1) underneath;
    END IF;
    IF v_window IS NOT NULL THEN
        CALL sqlq_shorten_windows(IF(v_is_prefix, CONCAT(p_gate, '/'), p_gate), v_is_prefix, v_window);
    END IF;
END;
