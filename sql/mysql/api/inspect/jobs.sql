-- The view sqlq_jobs: every kept job, for people and programs that read the queue with SQL. Times are UTC.
-- MySQL: without MERGE, Oracle's MySQL would copy every job before it joined this view to anything, because of the subquery.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE VIEW sqlq_jobs AS
SELECT j.id, CONVERT(j.task USING utf8mb4) COLLATE utf8mb4_bin AS task,
       CONVERT(j.queue USING utf8mb4) COLLATE utf8mb4_bin AS queue, j.state, j.priority, j.attempts, j.crashes,
       j.args, j.meta, j.result, j.error, j.created_at, j.run_at, j.started_at, j.finished_at, j.process_id,
       IF(j.process_id = -1, 'an open transaction',
          (SELECT CONCAT_WS(':', p.hostname, p.pid) FROM sqlq_processes p WHERE p.id = j.process_id)) AS held_by,
       CONVERT(j.waits_on USING utf8mb4) COLLATE utf8mb4_bin AS waits_on, j.errors, j.wait_kind, j.batch_id,
       -- A worker need not say how long a job ran.
       COALESCE(j.run_time, TIMESTAMPDIFF(MICROSECOND, j.started_at, j.succeeded_at) / 1e6) AS run_time,
       (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id) AS progress
FROM sqlq_job_rows j;
