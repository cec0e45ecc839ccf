-- sqlq_remove_schedule(name): removes a stored recurring task. Its jobs stay. Returns one row: changed, which is 1, or 0 if
-- there was none.
-- Locks: waits for the schedule's row.
CREATE OR REPLACE FUNCTION sqlq_remove_schedule(p_name text, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    -- coalesce keeps the planner on the primary key, and off the index of all stored schedules.
    DELETE FROM sqlq_schedules WHERE name = p_name AND coalesce(stored, false);
    GET DIAGNOSTICS changed = ROW_COUNT;
END $$;
