-- sqlq_tally_attempts(process_id, outcome, attempts, now): adds to the tallies the attempts that are about to end so. attempts
-- is a JSON array of objects with id and run_time. One counts if the process holds its job.
-- A bucket is milliseconds, rounded down to one significant digit.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_tally_attempts;
CREATE VIEW sqlq_tally_attempts (process_id, outcome, attempts, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tally_attempts_call INSTEAD OF INSERT ON sqlq_tally_attempts
WHEN NEW.attempts <> '[]'
BEGIN
    INSERT INTO sqlq_tallies (taken_at, outcome, task, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
    SELECT CAST(NEW.now AS INTEGER), NEW.outcome, task,
           iif(ran < 10, CAST(ran AS INTEGER), CAST(ran AS INTEGER) - ran % substr(1000000000000000, 1, length(CAST(ran AS INTEGER)))),
           iif(waited < 10, waited, waited - waited % substr(1000000000000000, 1, length(waited))),
           count(*), sum(ran) / 1000.0, sum(waited) / 1000.0
    FROM (
        SELECT j.task, max(min((coalesce(o.value ->> 'run_time', round(NEW.now - j.started_at, 3), 0) + coalesce(j.earlier_runs, 0)) * 1000, 1e12), 0) AS ran,
               max(coalesce(CAST((j.started_at - max(j.run_at, j.created_at)) * 1000 + 0.5 AS INTEGER), 0), 0) AS waited
        FROM json_each(NEW.attempts) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
        WHERE j.process_id IS NEW.process_id LIMIT -1)  -- With a limit, each time is worked out only once.
    GROUP BY 3, 4, 5;
END;
