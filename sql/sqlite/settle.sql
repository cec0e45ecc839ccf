-- sqlq_settle(process_id, job_id, outcome, error, wait, limit_key, rate_key): ends a claim that did not succeed,
-- deciding between retry, waiting, failure and deletion. Does nothing unless the process holds the job.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_settle;
CREATE VIEW sqlq_settle (process_id, job_id, outcome, error, wait, limit_key, rate_key) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_settle_call INSTEAD OF INSERT ON sqlq_settle
WHEN NEW.process_id = (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id)
BEGIN
    INSERT INTO sqlq_release SELECT id FROM sqlq_job_rows WHERE id = NEW.job_id AND holds_slot;
    UPDATE sqlq_job_rows
    SET state = CASE
            WHEN next.step IN ('failed', 'no rerun', 'culprit') THEN iif(next.destroy_if_failed, 'deleted', 'failed')
            WHEN next.step IN ('cancelled', 'deleted') THEN next.step
            WHEN next.wait > 0 THEN 'scheduled' ELSE 'ready' END,
        waits_on = iif(next.step = 'suspect', 'empty worker', NULL),
        unique_key = iif(next.step IN ('failed', 'no rerun', 'culprit', 'cancelled'), NULL, unique_key),
        process_id = NULL, claim_seq = NULL, claim_rank = NULL, holds_slot = 0, needs_keys = 0,
        attempts = attempts - (NEW.outcome NOT IN ('errored', 'failed')),
        crashes = crashes + (NEW.outcome IN ('crashed', 'crashed alone')),
        lone_crashes = lone_crashes + (NEW.outcome = 'crashed alone'),
        run_at = coalesce(next.now + max(min(next.wait, 1e9), 0), run_at),
        due_at = iif(next.wait > 0, next.now + min(next.wait, 1e9), NULL),
        started_at = iif(attempts > 1 OR NEW.outcome NOT IN ('released', 'unknown', 'keyed'), started_at, NULL),
        finished_at = iif(next.step IN ('failed', 'no rerun', 'culprit', 'cancelled'), next.now, NULL),
        unknown_since = CASE NEW.outcome WHEN 'unknown' THEN coalesce(unknown_since, next.now)
                                         WHEN 'released' THEN unknown_since END,
        error = CASE next.step
            WHEN 'no rerun' THEN 'Interrupted: its process ended, and the task does not allow a rerun'
            WHEN 'culprit' THEN 'Crashed: its process died 3 times while running no other job'
            ELSE coalesce(substr(NEW.error, 1, 16000), error) END,
        limit_key = iif(NEW.outcome = 'keyed', coalesce(NEW.limit_key, limit_key), limit_key),
        rate_key = iif(NEW.outcome = 'keyed', coalesce(NEW.rate_key, rate_key), rate_key)
    FROM (
        SELECT step, now, destroy_if_failed, CASE step
                   WHEN 'errored' THEN coalesce(NEW.wait, 5 + 1.0 * tries * tries * tries * tries)
                   WHEN 'snoozed' THEN NEW.wait
                   WHEN 'unknown' THEN min(5 + unknown_for, 60)
                   WHEN 'suspect' THEN 60  -- after that any worker may take it, so busy workers cannot starve it
               END AS wait
        FROM (
            SELECT c.now, j.attempts AS tries, c.now - coalesce(j.unknown_since, c.now) AS unknown_for,
                   coalesce(t.destroy_failed_jobs, s.destroy_failed_jobs) AS destroy_if_failed,
                   CASE WHEN j.cancel_requested THEN 'cancelled'
                        WHEN NEW.outcome = 'discarded' THEN 'deleted'
                        WHEN NEW.outcome = 'errored' AND j.attempts >= coalesce(j.max_attempts, t.max_attempts, s.max_attempts)
                             OR NEW.outcome = 'unknown' AND c.now - j.unknown_since >= 3600 THEN 'failed'
                        WHEN NEW.outcome NOT IN ('interrupted', 'crashed', 'crashed alone') THEN NEW.outcome
                        WHEN NOT t.rerun_interrupted AND NOT j.needs_keys THEN 'no rerun'
                        WHEN NEW.outcome = 'crashed alone' AND j.lone_crashes >= 2 THEN 'culprit'
                        WHEN NEW.outcome <> 'interrupted' AND j.crashes >= 1 THEN 'suspect'
                        ELSE 'released' END AS step
            FROM sqlq_job_rows j, sqlq_settings s, sqlq_clock c LEFT JOIN sqlq_tasks t ON t.name = j.task
            WHERE j.id = NEW.job_id)) next
    WHERE id = NEW.job_id;
    DELETE FROM sqlq_job_rows WHERE id = NEW.job_id AND state = 'deleted';
END;
