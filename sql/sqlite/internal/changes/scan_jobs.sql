-- sqlq_scan_jobs(states, low_id, high_id, most): reads up to `most` jobs in id order, and leaves those whose states are
-- in a JSON array in sqlq_scratch.candidates. after_id is where it stopped, or null if it came to the end of the range.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_scan_jobs;
CREATE VIEW sqlq_scan_jobs (states, low_id, high_id, most) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_scan_jobs_call INSTEAD OF INSERT ON sqlq_scan_jobs
BEGIN
    UPDATE sqlq_scratch SET (candidates, after_id) = (
        WITH wanted (state) AS (SELECT value FROM json_each(NEW.states)),
        plan (how) AS (
            -- A parameter can't choose a partial index. So each way has a branch, and those not needed get a limit of 0.
            SELECT iif(EXISTS (SELECT 1 FROM wanted WHERE state NOT IN ('failed', 'cancelled')), 'scan', state) FROM wanted
        )
        SELECT json_group_array(id) FILTER (WHERE state IN wanted), iif(count(*) = NEW.most, max(id), NULL) FROM (
            SELECT * FROM (
                SELECT id, state FROM sqlq_job_rows NOT INDEXED
                WHERE id BETWEEN NEW.low_id AND NEW.high_id ORDER BY id LIMIT iif('scan' IN plan, NEW.most, 0))
            UNION ALL SELECT * FROM (
                SELECT id, state FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
                WHERE state = 'failed' AND id BETWEEN NEW.low_id AND NEW.high_id
                ORDER BY id LIMIT iif('failed' IN plan, NEW.most, 0))
            UNION ALL SELECT * FROM (
                SELECT id, state FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
                WHERE state = 'cancelled' AND id BETWEEN NEW.low_id AND NEW.high_id
                ORDER BY id LIMIT iif('cancelled' IN plan, NEW.most, 0))
            ORDER BY id LIMIT NEW.most));
END;
