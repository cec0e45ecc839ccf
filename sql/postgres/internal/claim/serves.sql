-- sqlq_serves(process_id, queue, priority): which queues and priorities a worker claims from.
-- PostgreSQL: it says whether the worker would claim such a job now, so a paused queue is not served.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_serves(p_process_id bigint, p_queue text, p_priority integer) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id
        WHERE p.id = p_process_id AND p_queue BETWEEN q.first_name AND q.last_name
          AND p_priority BETWEEN p.min_priority AND p.max_priority
    ) AND NOT EXISTS (SELECT FROM sqlq_pauses WHERE queue = p_queue)
$$;
