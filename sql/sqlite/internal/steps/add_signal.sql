-- sqlq_add_signal(job_id, name, payload, now): stores a signal for sqlq_signal, and refuses one too many for its job.
-- SQLite: the caller has checked the signal, and that it is the first of its name for a job that has not finished. A job
-- that waits for it becomes ready at once.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_signal;
CREATE VIEW sqlq_add_signal (job_id, name, payload, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_signal_call INSTEAD OF INSERT ON sqlq_add_signal
BEGIN
    INSERT INTO sqlq_signals (job_id, name, payload, sent_at, number)
    SELECT NEW.job_id, NEW.name, NEW.payload, NEW.now, iif(signals >= signals_per_job, RAISE(ABORT, 'sqlq: a job can have at most 10000 signals'), signals + 1)
    FROM sqlq_size_limits, (SELECT coalesce((SELECT max(number) FROM sqlq_signals WHERE job_id = NEW.job_id),
                                            (SELECT count(*) FROM sqlq_signals WHERE job_id = NEW.job_id)) AS signals LIMIT 1);
    INSERT INTO sqlq_wake_receiver VALUES (NEW.job_id, NEW.now);
END;

-- sqlq_wake_receiver(job_id, now): marks a job that has a new signal, and makes it ready if it waits for that. A copy from a
-- server calls this too.
DROP VIEW IF EXISTS sqlq_wake_receiver;
CREATE VIEW sqlq_wake_receiver (job_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_wake_receiver_call INSTEAD OF INSERT ON sqlq_wake_receiver
BEGIN
    INSERT INTO sqlq_long_jobs (job_id) VALUES (NEW.job_id) ON CONFLICT DO NOTHING;
    UPDATE sqlq_job_rows SET is_long = 1 WHERE id = NEW.job_id;
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = NEW.now
    WHERE id = NEW.job_id AND +wait_kind = 'signal'
      AND (SELECT received IS NOT NULL FROM sqlq_received WHERE job_id = NEW.job_id AND name = substr(waits_on, length('signal:') + 1));
END;
