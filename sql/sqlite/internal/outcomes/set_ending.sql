-- sqlq_set_ending(ending, job_ids, process_id, outcomes): the one routine through which jobs end or reopen.
-- It acts on the given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded. They are given as the entries of outcomes, and not as job_ids.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled become ready, with fresh attempts.
-- Whether a job that finished or failed is kept follows the published rules. sqlq_scratch.changed counts the jobs.
-- Locks: the write lock. The caller has freed the jobs' places.
DROP VIEW IF EXISTS sqlq_set_ending;
CREATE VIEW sqlq_set_ending (ending, job_ids, process_id, outcomes) AS SELECT NULL, NULL, NULL, NULL WHERE 0;

-- Comparing process_id with IS, and not =, keeps these plans off the partial index of claims.
CREATE TRIGGER sqlq_set_ending_finished INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'finished'
BEGIN
    DELETE FROM sqlq_job_rows
    WHERE NOT (SELECT preserve_finished_jobs FROM sqlq_settings)
      AND id IN (SELECT value ->> 'id' FROM json_each(NEW.outcomes)) AND process_id IS NEW.process_id;
    UPDATE sqlq_scratch SET changed = changes();
    UPDATE sqlq_job_rows
    SET state = 'finished', finished_at = (SELECT now FROM sqlq_clock), process_id = NULL, claim_seq = NULL,
        claim_rank = NULL, holds_slot = 0, unique_key = NULL, freed_key = NULL, rate_gate = NULL, rate_until = NULL,
        result = o.value ->> 'result',
        error = substr(o.value ->> 'error', 1, (SELECT error_characters FROM sqlq_size_limits))
    FROM json_each(NEW.outcomes) o
    WHERE sqlq_job_rows.id = o.value ->> 'id' AND process_id IS NEW.process_id;
    UPDATE sqlq_scratch SET changed = changed + changes();
END;

CREATE TRIGGER sqlq_set_ending_failed_or_cancelled INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending IN ('failed', 'cancelled')
BEGIN
    UPDATE sqlq_job_rows
    SET state = NEW.ending, finished_at = (SELECT now FROM sqlq_clock), due_at = NULL, wait_kind = NULL, waits_on = NULL, unique_key = NULL
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids))
      AND process_id IS NULL AND state NOT IN ('finished', 'failed', 'cancelled');
    UPDATE sqlq_scratch SET changed = changes();
    DELETE FROM sqlq_job_rows
    WHERE NEW.ending = 'failed' AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND coalesce(
        (SELECT destroy_failed_jobs FROM sqlq_tasks WHERE name = task), (SELECT destroy_failed_jobs FROM sqlq_settings));
END;

CREATE TRIGGER sqlq_set_ending_discarded INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'discarded'
BEGIN
    DELETE FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND process_id IS NULL;
    UPDATE sqlq_scratch SET changed = changes();
END;

CREATE TRIGGER sqlq_set_ending_reopened INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'reopened'
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'ready', attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, cancel_requested = 0,
        run_at = (SELECT now FROM sqlq_clock), started_at = NULL, finished_at = NULL, unknown_since = NULL
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled');
    UPDATE sqlq_scratch SET changed = changes();
END;
