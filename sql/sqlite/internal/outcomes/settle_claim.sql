-- sqlq_settle_claim(process_id, job_id, outcome, error, wait, limit_key, rate_key, key_rule, company): takes a job that
-- did not succeed from its process, and decides whether it runs again or ends.
-- company is the number of jobs, with this one, that may have caused a crash or a stall.
-- Does nothing unless the process holds the job.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_settle_claim;
CREATE VIEW sqlq_settle_claim (process_id, job_id, outcome, error, wait, limit_key, rate_key, key_rule, company) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_settle_claim_call INSTEAD OF INSERT ON sqlq_settle_claim
WHEN NEW.process_id = (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id)
BEGIN
    INSERT INTO sqlq_expire_slots SELECT id FROM sqlq_job_rows WHERE id = NEW.job_id AND holds_slot;
    UPDATE sqlq_job_rows
    SET limit_key = coalesce(NEW.limit_key, limit_key), rate_key = coalesce(NEW.rate_key, rate_key),
        key_rule = coalesce(NEW.key_rule, (SELECT t.key_rule FROM sqlq_tasks t WHERE t.name = task))
    WHERE id = NEW.job_id AND NEW.outcome = 'keyed';
    INSERT INTO sqlq_decide_settlement
    SELECT NEW.process_id, NEW.job_id, iif(has_wrong_keys, 'unknown', NEW.outcome),
           iif(has_wrong_keys, 'Unknown task: its limit or rate is from another release than the worker''s', NEW.error),
           NEW.wait, NEW.company
    FROM (SELECT iif(NEW.outcome = 'keyed', (SELECT needs_keys FROM sqlq_job_gates WHERE id = NEW.job_id), 0) AS has_wrong_keys);
END;

DROP VIEW IF EXISTS sqlq_decide_settlement;
CREATE VIEW sqlq_decide_settlement (process_id, job_id, outcome, error, wait, company) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_decide_settlement_call INSTEAD OF INSERT ON sqlq_decide_settlement
BEGIN
    REPLACE INTO sqlq_unknown_tasks (process_id, task, queue, priority)
    SELECT NEW.process_id, task, queue, priority FROM sqlq_job_rows
    WHERE NEW.outcome = 'unknown' AND id = NEW.job_id AND task IN (SELECT name FROM sqlq_tasks);
    INSERT INTO sqlq_apply_settlement
    SELECT NEW.job_id, NEW.outcome, now, wants_report,
           CASE WHEN step IN ('failed', 'no rerun', 'culprit') THEN 'failed' WHEN step IN ('cancelled', 'discarded') THEN step END,
           CASE WHEN step IN ('errored', 'timed out', 'will retry') THEN coalesce(NEW.wait, 5 + 1.0 * tries * tries * tries * tries)
                WHEN step = 'snoozed' THEN NEW.wait
                WHEN step = 'unknown' THEN min(5 + unknown_for, 60)
                WHEN step = 'suspect' THEN 0
           END,
           -- Each time, the suspects are split in two, until the one to blame is alone.
           CASE WHEN step = 'suspect' THEN min(max((coalesce(NEW.company, 1) + 1) / 2, 1), coalesce(suspect_group, 2147483647))
                -- The job has not run to an end, so a suspect remains one.
                WHEN step IN ('released', 'keyed') THEN suspect_group END,
           CASE WHEN step = 'no rerun' THEN 'Interrupted: its process ended, and the task does not allow a rerun'
                WHEN step = 'culprit' THEN 'Crashed: its process died 3 times while running no other job'
                WHEN NEW.outcome GLOB 'crashed*' THEN 'Crashed: its process died'
                ELSE NEW.error END
    FROM (
        SELECT c.now, j.attempts AS tries, j.suspect_group, c.now - coalesce(j.unknown_since, c.now) AS unknown_for,
               t.wants_reports AND NOT j.needs_keys
                   AND NEW.outcome IN ('crashed', 'crashed alone', 'timed out', 'interrupted', 'stalled') AS wants_report,
               CASE WHEN NEW.outcome = 'gave up' THEN 'failed'
                    WHEN j.cancel_requested THEN 'cancelled'
                    -- Another worker may know the task, so the job need not wait.
                    WHEN NEW.outcome = 'unknown'
                         AND j.task IN (SELECT task FROM sqlq_left_tasks WHERE process_id = NEW.process_id) THEN 'released'
                    WHEN NEW.outcome IN ('errored', 'timed out')
                             AND j.attempts >= coalesce(j.max_attempts, t.max_attempts, s.max_attempts)
                         OR NEW.outcome = 'unknown' AND c.now - j.unknown_since >= 3600 THEN 'failed'
                    WHEN NEW.outcome NOT IN ('interrupted', 'stalled', 'crashed', 'crashed alone') THEN NEW.outcome
                    WHEN NOT t.rerun_interrupted AND NOT j.needs_keys THEN 'no rerun'
                    WHEN NEW.outcome = 'crashed alone' AND j.lone_crashes >= 2 THEN 'culprit'
                    WHEN NEW.outcome = 'stalled'
                         OR NEW.outcome <> 'interrupted' AND (j.crashes >= 1 OR j.suspect_group IS NOT NULL) THEN 'suspect'
                    ELSE 'released' END AS step
        FROM sqlq_job_rows j, sqlq_settings s, sqlq_clock c LEFT JOIN sqlq_tasks t ON t.name = j.task
        WHERE j.id = NEW.job_id);
END;

-- Applies the decision above. ending is null for a job that will run again.
DROP VIEW IF EXISTS sqlq_apply_settlement;
CREATE VIEW sqlq_apply_settlement (job_id, outcome, now, wants_report, ending, wait, suspect_group, error) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_apply_settlement_call INSTEAD OF INSERT ON sqlq_apply_settlement
BEGIN
    UPDATE sqlq_processes SET failed = failed + (NEW.ending IS 'failed'), retried = retried + (NEW.ending IS NULL)
    WHERE (NEW.ending = 'failed' OR NEW.outcome IN ('errored', 'timed out', 'will retry'))
      AND id = (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id);
    INSERT INTO sqlq_enqueue_report
    SELECT NEW.job_id, NEW.outcome, NEW.error, NEW.ending IS 'failed' WHERE NEW.wants_report AND NEW.error IS NOT NULL;
    UPDATE sqlq_job_rows
    SET state = CASE WHEN NEW.ending IS NOT NULL THEN state
                     WHEN NEW.wait > 0 OR NEW.suspect_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
        suspect_group = NEW.suspect_group, wait_kind = iif(NEW.suspect_group IS NULL, NULL, 'suspect'),
        waits_on = iif(NEW.suspect_group IS NULL, NULL, 'empty worker'),
        process_id = NULL, claim_seq = NULL, claim_rank = NULL, holds_slot = 0, needs_keys = 0,
        attempts = attempts - (NEW.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed')),
        crashes = crashes + (NEW.outcome GLOB 'crashed*'),
        lone_crashes = lone_crashes + (NEW.outcome = 'crashed alone'),
        run_at = coalesce(NEW.now + max(min(NEW.wait, (SELECT seconds FROM sqlq_size_limits)), 0), run_at),
        due_at = iif(NEW.wait > 0, NEW.now + min(NEW.wait, (SELECT seconds FROM sqlq_size_limits)), NULL),
        started_at = iif(attempts > 1 OR NEW.outcome NOT IN ('released', 'unknown', 'keyed'), started_at, NULL),
        unknown_since = CASE NEW.outcome WHEN 'unknown' THEN coalesce(unknown_since, NEW.now)
                                         WHEN 'released' THEN unknown_since END,
        error = coalesce(substr(NEW.error, 1, (SELECT error_characters FROM sqlq_size_limits)), error),
        errors = iif(NEW.error IS NULL OR NEW.outcome = 'unknown', errors, json_remove(
            json_insert(coalesce(errors, '[]'), '$[#]', json_object(
                'attempt', attempts, 'at', NEW.now,
                'error', substr(NEW.error, 1, (SELECT listed_error_characters FROM sqlq_size_limits)))),
            '$[#-' || (SELECT listed_errors + 1 FROM sqlq_size_limits) || ']'))
    WHERE id = NEW.job_id;
    INSERT INTO sqlq_set_ending (ending, job_ids) SELECT NEW.ending, json_array(NEW.job_id) WHERE NEW.ending IS NOT NULL;
END;
