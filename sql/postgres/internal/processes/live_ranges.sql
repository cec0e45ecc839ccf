-- sqlq_live_ranges(): each range of queue names and priorities that a worker which is not dead claims from.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_live_ranges() RETURNS TABLE (first_name text, last_name text, min_priority integer, max_priority integer)
LANGUAGE sql AS $$
    SELECT q.first_name, q.last_name, h.min_priority, h.max_priority
    FROM sqlq_health() h JOIN sqlq_process_queues q ON q.process_id = h.id WHERE h.health <> 'dead'
$$;
