-- sqlq_set_ending(ending, job_ids, process_id, outcomes): the one routine through which jobs end or reopen. It acts on the
-- given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled get fresh attempts, and wait for their parents or members again.
-- Whether a job that finished or failed is kept follows the published rules, but a batch is always kept, as the only
-- record of its members. Their batches, dependents and order keys are told.
-- SQLite: a process's successes are given as the entries of outcomes, and not as job_ids. sqlq_scratch.changed counts the
-- jobs.
-- Locks: the write lock. The caller has freed the jobs' places.

-- Finishes batches, members, parents, dependents and ordered jobs, and adds their number to sqlq_scratch.changed.
DROP VIEW IF EXISTS sqlq_finish_tied;
CREATE VIEW sqlq_finish_tied (job_ids, process_id, outcomes) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_finish_tied_call INSTEAD OF INSERT ON sqlq_finish_tied
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_note_endings VALUES ('finished', NEW.job_ids);
    UPDATE sqlq_job_rows
    SET state = 'finished', finished_at = (SELECT now FROM sqlq_clock), process_id = NULL, claim_seq = NULL, claim_rank = NULL,
        holds_slot = 0, unique_key = NULL, freed_key = NULL, rate_gate = NULL, rate_until = NULL, wait_kind = NULL, waits_on = NULL,
        result = o.value ->> 'result', error = substr(o.value ->> 'error', 1, (SELECT error_characters FROM sqlq_size_limits)),
        run_micros = CAST(((o.value ->> 'run_time') + coalesce(earlier_runs, 0)) * 1e6 + 0.5 AS INTEGER)
    FROM json_each(coalesce(NEW.outcomes, NEW.job_ids)) o
    WHERE sqlq_job_rows.id = iif(o.type = 'object', o.value ->> 'id', o.value) AND process_id IS NEW.process_id;
    UPDATE sqlq_scratch SET changed = changed + changes();
    INSERT INTO sqlq_leave_terms VALUES (NEW.job_ids);
    INSERT INTO sqlq_delete_jobs
    SELECT (SELECT json_group_array(id) FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND task <> 'pysqlq.batch')
    FROM sqlq_settings WHERE NOT preserve_finished_jobs;
END;

DROP VIEW IF EXISTS sqlq_set_ending;
CREATE VIEW sqlq_set_ending (ending, job_ids, process_id, outcomes) AS SELECT NULL, NULL, NULL, NULL WHERE 0;

-- Comparing process_id with IS, and not =, keeps these plans off the partial index of claims.
CREATE TRIGGER sqlq_set_ending_finished INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'finished'
BEGIN
    INSERT INTO sqlq_note_debounced SELECT NEW.outcomes WHERE EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'debounce');
    -- A job that is tied to no other needs one statement, and the rest are left for the last.
    -- A condition on the setting would be tested only after reading every outcome, so the setting chooses the list to read.
    DELETE FROM sqlq_job_rows
    WHERE id IN (SELECT value ->> 'id' FROM json_each((SELECT NEW.outcomes FROM sqlq_settings WHERE NOT preserve_finished_jobs)))
      AND process_id IS NEW.process_id AND batch_id IS NULL
      AND NOT is_watched AND NOT is_long AND place IS NULL AND latest_id IS NULL AND (id > (SELECT coalesce(max(job_id), 0) FROM sqlq_edges)
                              OR NOT EXISTS (SELECT 1 FROM sqlq_edges WHERE job_id = id OR parent_id = id))
      AND (NOT EXISTS (SELECT 1 FROM sqlq_joins) OR NOT EXISTS (SELECT 1 FROM sqlq_joins WHERE job_id = id OR joined_id = id));
    UPDATE sqlq_scratch SET changed = changes();
    UPDATE sqlq_job_rows
    SET state = 'finished', finished_at = (SELECT now FROM sqlq_clock), process_id = NULL, claim_seq = NULL,
        claim_rank = NULL, holds_slot = 0, unique_key = NULL, freed_key = NULL, rate_gate = NULL, rate_until = NULL,
        run_micros = CAST(((o.value ->> 'run_time') + coalesce(earlier_runs, 0)) * 1e6 + 0.5 AS INTEGER),
        -- One look through all the outcomes costs less than looking in each for what most calls don't have.
        result = iif((SELECT NEW.outcomes GLOB '*result*'), o.value ->> 'result', NULL),
        error = iif((SELECT NEW.outcomes GLOB '*error*'), substr(o.value ->> 'error', 1, (SELECT error_characters FROM sqlq_size_limits)), NULL)
    FROM json_each((SELECT NEW.outcomes FROM sqlq_settings WHERE preserve_finished_jobs)) o
    WHERE sqlq_job_rows.id = o.value ->> 'id' AND process_id IS NEW.process_id AND batch_id IS NULL AND NOT is_watched AND place IS NULL;
    UPDATE sqlq_scratch SET changed = changed + changes();
    INSERT INTO sqlq_finish_tied
    SELECT coalesce(NEW.job_ids, (
        SELECT json_group_array(j.id) FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
        WHERE j.process_id IS NEW.process_id)), NEW.process_id, NEW.outcomes
    FROM sqlq_scratch WHERE changed IS NOT json_array_length(NEW.outcomes);
END;

CREATE TRIGGER sqlq_set_ending_failed_or_cancelled INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending IN ('failed', 'cancelled')
BEGIN
    INSERT INTO sqlq_note_debounced SELECT NEW.job_ids WHERE EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'debounce');
    INSERT INTO sqlq_note_endings VALUES (NEW.ending, NEW.job_ids);
    UPDATE sqlq_job_rows
    SET state = NEW.ending, finished_at = (SELECT now FROM sqlq_clock), due_at = NULL, unique_key = NULL,
        wait_kind = iif(wait_kind = 'retry', wait_kind, NULL), waits_on = iif(wait_kind = 'retry', waits_on, NULL)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids))
      AND process_id IS NULL AND state NOT IN ('finished', 'failed', 'cancelled');
    UPDATE sqlq_scratch SET changed = changes();
    INSERT INTO sqlq_leave_terms
    SELECT json_group_array(id) FROM sqlq_job_rows
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE place IS NOT NULL)
      AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND (+state = 'cancelled' OR (+state = 'failed' AND NOT keeps_turn));
    INSERT INTO sqlq_pass_turns  -- A handler may be waiting to pass a job that keeps its turn.
    SELECT order_key, finished_at FROM sqlq_job_rows WHERE NEW.ending = 'failed' AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND keeps_turn;
    INSERT INTO sqlq_delete_jobs
    SELECT json_group_array(id) FROM sqlq_job_rows
    WHERE NEW.ending = 'failed' AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND NOT keeps_turn AND task <> 'pysqlq.batch' AND coalesce(
        (SELECT destroy_failed_jobs FROM sqlq_tasks WHERE name = task), (SELECT destroy_failed_jobs FROM sqlq_settings));
END;

CREATE TRIGGER sqlq_set_ending_discarded INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'discarded'
BEGIN
    INSERT INTO sqlq_note_debounced SELECT NEW.job_ids WHERE EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'debounce');
    INSERT INTO sqlq_note_endings VALUES (NEW.ending, NEW.job_ids);
    UPDATE sqlq_scratch
    SET changed = (SELECT count(*) FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND process_id IS NULL);
    INSERT INTO sqlq_delete_jobs
    SELECT json_group_array(id) FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND process_id IS NULL;
END;

CREATE TRIGGER sqlq_set_ending_reopened INSTEAD OF INSERT ON sqlq_set_ending
WHEN NEW.ending = 'reopened'
BEGIN
    INSERT INTO sqlq_note_endings VALUES (NEW.ending, NEW.job_ids);
    INSERT INTO sqlq_reopen_jobs VALUES (NEW.job_ids);
END;
