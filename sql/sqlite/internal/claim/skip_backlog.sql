-- sqlq_skip_backlog(job_id): if that job has just been parked, moves past the ready jobs right after it that have its keys
-- and priority, since the same gate would stop them. Reading them costs far less than parking them, which later calls do
-- bit by bit, so one key's backlog doesn't delay the jobs behind it. It looks at 200,000 ids at most.
-- At a throttle only their queue matters, and at a task's stop only their task.
-- SQLite: it sets sqlq_scratch.after_id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_skip_backlog;
CREATE VIEW sqlq_skip_backlog (job_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_skip_backlog_call INSTEAD OF INSERT ON sqlq_skip_backlog
WHEN (SELECT wait_kind FROM sqlq_job_rows WHERE id = NEW.job_id) IN ('limit', 'rate')
BEGIN
    UPDATE sqlq_scratch SET after_id = coalesce((
        SELECT j.id - 1 FROM sqlq_job_rows j NOT INDEXED
        WHERE j.id > NEW.job_id AND j.id <= NEW.job_id + 200000 AND j.state = 'ready' AND j.priority = after_priority
          AND coalesce(
              j.queue <> (SELECT queue FROM sqlq_job_rows WHERE id = NEW.job_id AND +waits_on GLOB 'limit:pysqlq.queue/*'),
              j.task <> (SELECT task FROM sqlq_job_rows WHERE id = NEW.job_id AND +waits_on GLOB 'limit:pysqlq.task/*'),
              (j.task, j.concurrency_key, j.concurrency_limit, j.limit_key, j.rate_key, j.key_rule) IS NOT (
                  SELECT task, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule FROM sqlq_job_rows WHERE id = NEW.job_id))
        ORDER BY j.id LIMIT 1), NEW.job_id + 200000);
END;
