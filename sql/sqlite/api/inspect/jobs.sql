-- The view sqlq_jobs: every kept job, for people and programs that read the queue with SQL. Times are UTC.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_jobs;
CREATE VIEW sqlq_jobs AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
       strftime('%Y-%m-%d %H:%M:%f', j.created_at, 'unixepoch') AS created_at,
       strftime('%Y-%m-%d %H:%M:%f', j.run_at, 'unixepoch') AS run_at,
       strftime('%Y-%m-%d %H:%M:%f', j.started_at, 'unixepoch') AS started_at,
       strftime('%Y-%m-%d %H:%M:%f', j.finished_at, 'unixepoch') AS finished_at, j.process_id,
       (SELECT coalesce(p.hostname || ':' || p.pid, p.hostname, p.pid, '') FROM sqlq_processes p WHERE p.id = j.process_id)
           AS held_by,
       j.waits_on, j.errors, j.wait_kind, j.batch_id,
       -- A worker need not say how long a job ran.
       coalesce(j.run_micros / 1e6, iif(j.state = 'finished', round(j.finished_at - j.started_at, 3), NULL)) AS run_time,
       (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id) AS progress
FROM sqlq_job_rows j;
