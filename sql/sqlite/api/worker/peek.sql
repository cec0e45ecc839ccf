-- peek(process_id): whether sqlq_work has anything to do for this worker. Returns one row: wait, which is 0 for now, the
-- seconds until a slot expires or a note is due, or null.
-- Locks: none.

-- statement: read
WITH RECURSIVE names (queue, last_name, min_priority, max_priority) AS (
    SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue >= s.first_name), last_name, min_priority, max_priority
    FROM sqlq_serves s WHERE process_id = :process_id
    UNION ALL
    SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue > n.queue), last_name, min_priority, max_priority
    FROM names n WHERE queue < last_name
)
SELECT iif(
    EXISTS (
        SELECT 1 FROM names n
        WHERE n.queue <= n.last_name AND n.queue NOT IN (SELECT queue FROM sqlq_pauses) AND EXISTS (
            SELECT 1 FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue = n.queue AND j.priority BETWEEN n.min_priority AND n.max_priority
              AND j.task NOT IN (SELECT task FROM sqlq_left_tasks WHERE process_id = :process_id)
              AND (NOT j.needs_workflows OR (SELECT workflows FROM sqlq_processes WHERE id = :process_id))))
    OR EXISTS (SELECT 1 FROM sqlq_open_suspects WHERE process_id = :process_id),
    0, max(next_at - now, 0)) AS wait
FROM sqlq_clock, sqlq_next_upkeep;
