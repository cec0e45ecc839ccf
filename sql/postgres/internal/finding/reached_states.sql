-- sqlq_reached_states(action, selection): the states that an action applies to, or for null all.
-- PostgreSQL: it keeps only those that the selection allows, and refuses an unknown action.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_reached_states(p_action text, p_selection jsonb) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    v_states constant text[] := CASE coalesce(p_action, 'find')
        WHEN 'retry' THEN '{failed,cancelled}'
        WHEN 'restart' THEN '{failed,cancelled}'
        WHEN 'cancel' THEN '{scheduled,ready,blocked,claimed}'
        WHEN 'discard' THEN '{scheduled,ready,blocked,finished,failed,cancelled}'
        WHEN 'run_now' THEN '{scheduled}'
        WHEN 'find' THEN '{scheduled,ready,blocked,claimed,finished,failed,cancelled}'
    END;
BEGIN
    IF v_states IS NULL OR p_action = 'find' THEN
        PERFORM sqlq_refuse('the action must be retry, restart, cancel, discard or run_now');
    END IF;
    RETURN ARRAY(SELECT state FROM unnest(v_states) state WHERE state = coalesce(p_selection ->> 'state', state));
END $$;
