-- sqlq_apply_settlement(process_id, now, settlements, to_report, retries, failures, failed, cancelled, discarded): writes
-- to each job the fate that sqlq_decide_settlement has given it. A job that is to end keeps its state, for sqlq_set_ending
-- to change.
-- SQLite: it also enqueues the reports, tallies retries and failures, and ends the jobs in the last three arrays.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_apply_settlement;
CREATE VIEW sqlq_apply_settlement (process_id, now, settlements, to_report, retries, failures, failed, cancelled, discarded)
AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_apply_settlement_call INSTEAD OF INSERT ON sqlq_apply_settlement
BEGIN
    INSERT INTO sqlq_enqueue_reports VALUES (NEW.to_report);
    INSERT INTO sqlq_tally_attempts VALUES (NEW.process_id, 'retried', NEW.retries, NEW.now), (NEW.process_id, 'failed', NEW.failures, NEW.now);
    UPDATE sqlq_job_rows
    SET state = CASE WHEN s.ending IS NOT NULL THEN state WHEN s.wait > 0 OR s.new_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
        suspect_group = s.new_group, wait_kind = iif(s.new_group IS NULL, NULL, 'suspect'),
        waits_on = iif(s.new_group IS NULL, NULL, 'empty worker'),
        process_id = NULL, claim_seq = NULL, claim_rank = NULL, holds_slot = 0, needs_keys = 0,
        freed_key = NULL, rate_gate = NULL, rate_until = NULL,
        attempts = attempts - (s.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed')),
        crashes = crashes + (s.outcome GLOB 'crashed*'),
        lone_crashes = lone_crashes + (s.outcome = 'crashed alone'),
        run_at = coalesce(NEW.now + max(min(s.wait, seconds), 0), run_at),
        due_at = iif(s.wait > 0, NEW.now + min(s.wait, seconds), NULL),
        started_at = iif(attempts > 1 OR s.outcome NOT IN ('released', 'unknown', 'unfit', 'keyed')
                         OR (is_long AND (SELECT l.steps > 0 OR l.checkpoint IS NOT NULL FROM sqlq_long_jobs l WHERE l.job_id = id)), started_at, NULL),
        unknown_since = CASE WHEN s.outcome IN ('unknown', 'unfit') THEN coalesce(unknown_since, NEW.now) WHEN s.outcome = 'released' THEN unknown_since END,
        run_micros = coalesce(CAST(s.ran_for * 1e6 + 0.5 AS INTEGER), run_micros),
        earlier_runs = CASE WHEN s.outcome = 'waiting' THEN s.ran_for WHEN s.ran_for IS NULL THEN earlier_runs END,
        error = coalesce(substr(s.new_error, 1, error_characters), error),
        errors = iif(s.new_error IS NULL OR s.outcome IN ('unknown', 'unfit'), errors, json_remove(
            json_insert(coalesce(errors, '[]'), '$[#]', json_object(
                'attempt', attempts, 'at', NEW.now,
                -- A long error loses its middle, since it starts with its class and ends with the line that raised it.
                'error', iif(length(s.new_error) <= listed_error_characters, s.new_error,
                             substr(s.new_error, 1, listed_error_characters / 4) || char(10) || '...' || char(10)
                                 || substr(s.new_error, 5 - listed_error_characters * 3 / 4)))),
            '$[#-' || (listed_errors + 1) || ']'))
    FROM sqlq_size_limits, (
        SELECT value ->> 'id' AS job_id, value ->> 'outcome' AS outcome, value ->> 'ending' AS ending, value ->> 'wait' AS wait,
               value ->> 'suspect_group' AS new_group, value ->> 'error' AS new_error, value ->> 'run_time' AS ran_for
        FROM json_each(NEW.settlements) LIMIT -1) s  -- With a limit, each value is read from the JSON only once.
    WHERE id = s.job_id;
    INSERT INTO sqlq_settle_steps VALUES (NEW.settlements, NEW.now);
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT * FROM (SELECT 'failed', NEW.failed AS ids UNION ALL SELECT 'cancelled', NEW.cancelled UNION ALL SELECT 'discarded', NEW.discarded)
    WHERE ids <> '[]';
END;
