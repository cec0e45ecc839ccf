-- peek_at(process_id, options): does as sqlq_peek, for a call to sqlq_work_on with these options.
-- Locks: none.

-- One row with the time at which a slot next expires or a note or an override is due, or else null. peek reads it too.
DROP VIEW IF EXISTS sqlq_next_upkeep;
CREATE VIEW sqlq_next_upkeep AS
SELECT min(at) AS next_at FROM (
    SELECT min(expires_at) AS at FROM sqlq_slots WHERE expires_at IS NOT NULL UNION ALL SELECT min(due_at) FROM sqlq_notes
    UNION ALL SELECT min(due_at) FROM sqlq_overrides WHERE due_at IS NOT NULL);

-- statement: read
WITH RECURSIVE names (queue, last_name, min_priority, max_priority) AS (
    SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue >= s.first_name), last_name, min_priority, max_priority
    FROM sqlq_serves s
    WHERE process_id = :process_id AND (SELECT suspects FROM sqlq_processes WHERE id = :process_id) IS NOT 'only'
    UNION ALL
    SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue > n.queue), last_name, min_priority, max_priority
    FROM names n WHERE queue < last_name
), named AS (
    SELECT value FROM json_each(coalesce(:options -> 'only', :options -> 'except'))
), left_to_others AS (
    SELECT task FROM sqlq_left_tasks WHERE process_id = :process_id
)
SELECT iif(
    EXISTS (
        SELECT 1 FROM names n
        WHERE n.queue <= n.last_name AND n.queue NOT IN (SELECT queue FROM sqlq_pauses) AND EXISTS (
            SELECT 1 FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
            WHERE j.state = 'ready' AND j.queue = n.queue AND j.priority BETWEEN n.min_priority AND n.max_priority
              AND (j.task IN named) = (SELECT :options -> 'only' IS NOT NULL) AND j.task NOT IN left_to_others
              AND (NOT j.needs_workflows OR (SELECT workflows FROM sqlq_processes WHERE id = :process_id))))
    OR EXISTS (SELECT 1 FROM sqlq_open_suspects WHERE process_id = :process_id
                 AND (task IN named) = (SELECT :options -> 'only' IS NOT NULL) AND task NOT IN left_to_others),
    0, max(next_at - now, 0)) AS wait
FROM sqlq_clock, sqlq_next_upkeep;
