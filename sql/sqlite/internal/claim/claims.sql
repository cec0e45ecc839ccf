-- The view sqlq_claims: jobs as sqlq_work gives them to their workers.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_claims;
CREATE VIEW sqlq_claims AS
SELECT j.id, j.task, j.queue, j.args, j.meta, j.attempts AS attempt, j.run_at, j.needs_keys, j.holds_slot,
       coalesce(j.max_attempts, t.max_attempts, (SELECT max_attempts FROM sqlq_settings)) AS max_attempts, j.max_run_time,
       j.process_id, j.claim_seq, j.claim_rank, j.priority
FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task;
