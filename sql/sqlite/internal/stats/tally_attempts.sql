-- sqlq_tally_attempts(process_id, outcome, attempts, now): how ending attempts are added to the tallies, with a row for
-- each group of like ones. Times are grouped in buckets, which are their milliseconds rounded down to one significant
-- digit.
-- SQLite: attempts is a JSON array of objects with id, outcome and run_time, of which those count that have this outcome
-- and that the process holds. sqlq_scratch.changed counts them.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_tally_attempts;
CREATE VIEW sqlq_tally_attempts (process_id, outcome, attempts, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tally_attempts_call INSTEAD OF INSERT ON sqlq_tally_attempts
WHEN NEW.attempts <> '[]'
BEGIN
    INSERT INTO sqlq_tallies (taken_at, outcome, task, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
    SELECT CAST(NEW.now AS INTEGER), NEW.outcome, task,
           CASE WHEN ran < 1 THEN 0 WHEN ran < 10 THEN CAST(ran AS INTEGER)
                ELSE CAST(ran AS INTEGER) - ran % substr('1000000000000000000', 1, length(CAST(ran AS INTEGER))) END,
           CASE WHEN waited < 1 THEN 0 ELSE waited - waited % CASE
                WHEN waited < 10 THEN 1 WHEN waited < 100 THEN 10 WHEN waited < 1000 THEN 100 WHEN waited < 10000 THEN 1000
                ELSE substr('1000000000000000000', 1, length(waited)) END END,
           count(*), max(min(total(ran) / 1000, 1e9 * count(*)), 0), max(total(waited) / 1000, 0)
    FROM (
        SELECT j.task, (coalesce(o.value ->> 'run_time', round(NEW.now - j.started_at, 3), 0) + coalesce(j.earlier_runs, 0)) * 1000 AS ran,
               coalesce(CAST((j.started_at - iif(j.run_at > j.created_at, j.run_at, j.created_at)) * 1000 + 0.5 AS INTEGER), 0) AS waited
        FROM json_each(NEW.attempts) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
        WHERE j.process_id IS NEW.process_id AND o.value ->> 'outcome' = NEW.outcome
        LIMIT -1)  -- With a limit, each time is worked out only once.
    GROUP BY 4, 5, 3;
    UPDATE sqlq_scratch SET changed = (SELECT total(jobs) FROM sqlq_tallies WHERE id > (SELECT max(id) FROM sqlq_tallies) - changes());
END;
