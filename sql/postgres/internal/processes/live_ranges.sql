-- sqlq_live_ranges(): each range of queue names and priorities that a worker which is not dead claims from.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_live_ranges() RETURNS TABLE (
    first_name text, last_name text, min_priority integer, max_priority integer, workflows boolean, suspects text, jammed_at timestamptz)
LANGUAGE sql AS $$
    SELECT q.first_name, q.last_name, h.min_priority, h.max_priority, p.workflows, p.suspects, p.jammed_at
    FROM sqlq_health() h JOIN sqlq_process_queues q ON q.process_id = h.id JOIN sqlq_processes p ON p.id = h.id WHERE h.health <> 'dead'
$$;
