-- The view sqlq_summaries: the columns of sqlq_find_jobs for a job, but for next_id.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_summaries;
CREATE VIEW sqlq_summaries AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.run_at, substr(j.args, 1, 500) AS args,
       substr(j.error, 1, min(instr(j.error || char(10), char(10)) - 1, 500)) AS error,
       (SELECT run_time FROM sqlq_jobs WHERE id = j.id) AS run_time, j.started_at, j.finished_at, j.process_id,
       j.state = 'claimed' AND j.cancel_requested AS is_stopping,
       j.state = 'claimed' AND EXISTS (SELECT 1 FROM sqlq_health h WHERE h.id = j.process_id AND h.health = 'dead') AS is_orphaned
FROM sqlq_job_rows j;
