-- The view sqlq_jobs: every kept job, for people and programs that read the queue with SQL. Times are UTC.
-- Locks: none.
CREATE OR REPLACE VIEW sqlq_jobs AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta,
       NULL::text AS result, j.error, j.created_at, j.run_at, j.started_at, j.finished_at, j.process_id,
       CASE j.process_id WHEN -1 THEN 'an open transaction'
            ELSE (SELECT concat_ws(':', p.hostname, p.pid) FROM sqlq_processes p WHERE p.id = j.process_id) END AS held_by,
       j.waits_on, j.errors, j.wait_kind, j.batch_id, j.run_time, (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id) AS progress
FROM sqlq_job_rows j
UNION ALL
SELECT id, task, queue, 'finished', priority, attempts, crashes, args, meta,
       result, error, created_at, run_at, started_at, finished_at, NULL, NULL, NULL, errors, NULL, batch_id,
       coalesce(run_time, date_part('epoch', finished_at - started_at)),  -- A worker need not say how long a job ran.
       (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = f.id)
FROM sqlq_finished_rows f;
