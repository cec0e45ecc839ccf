-- sqlq_closed_gates(job_id): a row for each of a job's gates that an override has set to 0.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_closed_gates(p_job_id bigint) RETURNS TABLE (turn integer, gate text) LANGUAGE sql STABLE AS $$
    SELECT g.turn, g.gate FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
    WHERE j.id = p_job_id AND g.capacity = 0
$$;
