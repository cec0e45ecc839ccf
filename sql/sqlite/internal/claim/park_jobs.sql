-- sqlq_park_jobs(stopped): takes jobs that sqlq_admit_jobs refused out of the claims' way. Each stopped job becomes a
-- waiter at its full gate, or is discarded if that is its task's limit and the task says so. A job that resumes its steps
-- is never discarded, since its work is half done. Nor is one that a throttle or a gate at 0 has ever held.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_park_jobs;
CREATE VIEW sqlq_park_jobs (stopped) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_park_jobs_call INSTEAD OF INSERT ON sqlq_park_jobs
WHEN NEW.stopped <> '{}'
BEGIN
    UPDATE sqlq_job_rows
    SET waits_on = given.value, wait_kind = substr(given.value, 1, instr(given.value, ':') - 1),
        state = iif(given.value GLOB 'rate:*', 'scheduled', 'blocked')
    FROM json_each(NEW.stopped) given WHERE sqlq_job_rows.id = CAST(given.key AS INTEGER);
    INSERT INTO sqlq_pass_on_places SELECT json_group_array(CAST(key AS INTEGER)) FROM json_each(NEW.stopped);
    UPDATE sqlq_job_rows SET was_held = 1 WHERE id IN (
        SELECT j.id FROM json_each(NEW.stopped) given CROSS JOIN sqlq_job_rows j ON j.id = CAST(given.key AS INTEGER)
        WHERE EXISTS (SELECT 1 FROM sqlq_tasks WHERE limit_discards) AND (SELECT limit_discards FROM sqlq_tasks WHERE name = j.task)
          AND (given.value GLOB 'limit:pysqlq.*' OR EXISTS (SELECT 1 FROM sqlq_closed_gates c WHERE c.id = j.id)));
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT 'discarded', ids FROM (
        SELECT json_group_array(r.id) AS ids FROM json_each(NEW.stopped) given CROSS JOIN sqlq_job_rules r ON r.id = CAST(given.key AS INTEGER)
        WHERE EXISTS (SELECT 1 FROM sqlq_tasks WHERE limit_discards) AND r.waits_on = 'limit:' || r.limit_key
          AND (SELECT limit_discards FROM sqlq_tasks WHERE name = r.task)
          AND (SELECT NOT was_held AND (NOT is_long OR started_at IS NULL) FROM sqlq_job_rows WHERE id = r.id)) WHERE ids <> '[]';
END;
