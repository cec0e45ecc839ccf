-- The view sqlq_job_waits: for each waiting job, what sqlq_get_wait answers.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_waits AS
SELECT j.id, j.waits_on,
       CASE WHEN j.wait_kind IS NOT NULL THEN j.wait_kind
            WHEN j.state = 'scheduled' THEN CASE WHEN j.unknown_since IS NOT NULL THEN 'task'
                WHEN j.debounce_key IS NOT NULL AND j.started_at IS NULL THEN 'debounce' ELSE 'time' END
            WHEN j.queue IN (SELECT queue FROM sqlq_pauses) THEN 'pause'
            WHEN NOT EXISTS (
                SELECT 1 FROM sqlq_live_ranges s
                WHERE j.queue BETWEEN s.first_name AND s.last_name
                  AND j.priority BETWEEN s.min_priority AND s.max_priority AND (s.workflows OR NOT j.needs_workflows)) THEN 'worker'
            ELSE 'claim' END AS wait_kind
FROM sqlq_job_rows j WHERE j.state IN ('scheduled', 'ready', 'blocked');
