-- sqlq_clear_finished(older_than, batch_size): deletes up to batch_size (at most 10,000) jobs that succeeded at least
-- older_than seconds ago. It leaves a job with steps for a later call once those before it have as many steps as one job
-- may. Returns one row: cleared.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_clear_finished;
CREATE VIEW sqlq_clear_finished (older_than, batch_size) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_clear_finished_call INSTEAD OF INSERT ON sqlq_clear_finished
BEGIN
    UPDATE sqlq_scratch SET (reply, candidates) = (SELECT count(*), json_group_array(id) FROM (
        SELECT id FROM sqlq_job_rows
        WHERE state = 'finished' AND finished_at <= (SELECT now FROM sqlq_clock) - NEW.older_than
        ORDER BY finished_at LIMIT min(NEW.batch_size, (SELECT jobs_per_call FROM sqlq_size_limits))));
    UPDATE sqlq_scratch SET (reply, candidates) = (SELECT count(*), json_group_array(id) FROM (
        SELECT given.value AS id, sum(l.steps) OVER (ORDER BY given.value) - l.steps AS steps_before
        FROM json_each(candidates) given LEFT JOIN sqlq_long_jobs l ON l.job_id = given.value)
        WHERE (steps_before >= (SELECT steps_per_job FROM sqlq_size_limits)) IS NOT TRUE)
    WHERE EXISTS (SELECT 1 FROM sqlq_long_jobs);
    INSERT INTO sqlq_delete_jobs SELECT candidates FROM sqlq_scratch;
    UPDATE sqlq_scratch SET candidates = NULL;
END;

-- statement: write
INSERT INTO sqlq_clear_finished (older_than, batch_size) VALUES (:older_than, :batch_size);
-- statement: reply
SELECT value AS cleared FROM sqlq_reply;
