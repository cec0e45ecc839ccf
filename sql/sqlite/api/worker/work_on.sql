-- sqlq_work_on(process_id, seq, outcomes, idle, ahead, options): does as sqlq_work, with a JSON object of options:
--   only, except  an array of names: claim jobs of these tasks alone, or of all others. It reads past the rest.
--   start_within  the seconds, counted from sending the call, in which the worker will start or hand back each job that
--                 holds_slot or is_timed. Such jobs, and unique ones, are then read ahead too.
-- Its rows end with two more columns. is_timed is true for a job that has a rate or an expiry, and is_long for one of which
-- sqlq_list_steps may have something.
-- Locks: the write lock, for one statement that returns nothing, so a slow reader never holds it.
DROP VIEW IF EXISTS sqlq_work_on;
CREATE VIEW sqlq_work_on (process_id, seq, outcomes, idle, ahead, options) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_work_on_call INSTEAD OF INSERT ON sqlq_work_on
BEGIN
    SELECT CASE
        WHEN (NEW.seq > 0 AND min(NEW.idle, NEW.ahead) >= 0
              AND max(NEW.idle, NEW.ahead) <= (SELECT jobs_per_call FROM sqlq_size_limits)) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: seq must be positive, and idle and ahead from 0 to 10000')
        WHEN NEW.options ->> 'start_within' NOT BETWEEN 0 AND 3600 THEN RAISE(ABORT, 'sqlq: start_within must be from 0 to 3600 seconds')
        WHEN max(seq) IS NULL THEN RAISE(ABORT, 'sqlq: stale worker: the process is not registered')
        WHEN max(seq) > NEW.seq THEN RAISE(ABORT, 'sqlq: stale worker: a later call has been made')
    END FROM sqlq_processes WHERE id = NEW.process_id;
    INSERT INTO sqlq_work_once VALUES (NEW.process_id, NEW.seq, NEW.outcomes, NEW.idle, NEW.ahead, NEW.options);
END;

DROP VIEW IF EXISTS sqlq_work_once;
CREATE VIEW sqlq_work_once (process_id, seq, outcomes, idle, ahead, options) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_work_once_call INSTEAD OF INSERT ON sqlq_work_once
WHEN NEW.seq > (SELECT seq FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    INSERT INTO sqlq_pause_keys VALUES (NEW.process_id, NEW.outcomes);
    INSERT INTO sqlq_apply_overrides VALUES ((SELECT now FROM sqlq_clock));
    INSERT INTO sqlq_task_filter VALUES (NEW.process_id, NEW.options);
    INSERT INTO sqlq_close_tokens SELECT id, NEW.outcomes FROM sqlq_processes WHERE id = NEW.process_id AND transactional IS NOT NULL;
    INSERT INTO sqlq_hand_over VALUES (NEW.process_id, NEW.seq, NEW.outcomes, NEW.idle, NEW.options ->> 'start_within');
    INSERT INTO sqlq_record_outcomes VALUES (NEW.process_id, NEW.outcomes);
    INSERT INTO sqlq_free_expired_slots VALUES ((SELECT now FROM sqlq_clock));
    INSERT INTO sqlq_follow_notes VALUES ((SELECT now FROM sqlq_clock));
    UPDATE sqlq_processes
    SET seq = NEW.seq, heartbeat_at = (SELECT now FROM sqlq_clock),
        suspect_id = iif(suspect_id IS NULL, NULL, (
            SELECT j.id FROM sqlq_job_rows j WHERE j.process_id = NEW.process_id AND j.suspect_group IS NOT NULL))
    WHERE id = NEW.process_id;
    -- An outcome may have added an unknown task.
    INSERT INTO sqlq_task_filter SELECT NEW.process_id, NEW.options WHERE EXISTS (SELECT 1 FROM sqlq_unknown_tasks);
    INSERT INTO sqlq_claim_suspects VALUES (NEW.process_id, NEW.seq, NEW.idle, NEW.options ->> 'start_within');
    INSERT INTO sqlq_claim_ready
    SELECT NEW.process_id, NEW.seq, NEW.idle - (SELECT count(*) FROM sqlq_job_rows WHERE process_id = NEW.process_id AND claim_seq = NEW.seq),
           NEW.ahead, NEW.options ->> 'start_within'
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim WHERE state = 'ready');
    INSERT INTO sqlq_issue_tokens SELECT id, seq, transactional FROM sqlq_processes WHERE id = NEW.process_id AND transactional IS NOT NULL;
END;

-- statement: write
INSERT INTO sqlq_work_on (process_id, seq, outcomes, idle, ahead, options)
VALUES (:process_id, :seq, :outcomes, :idle, :ahead, :options);
-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
-- Each row becomes text before it is sorted, and its time is written as a whole number, as both are quicker.
SELECT '[' || coalesce(group_concat(claim), '') || ']' FROM (
    SELECT json_array(j.id, j.task, j.queue, j.args, j.meta, j.attempts, json(CAST(j.run_at * 1e6 + 0.5 AS INTEGER) || 'e-6'),
                      j.needs_keys, j.holds_slot, coalesce(j.max_attempts, t.max_attempts, (SELECT max_attempts FROM sqlq_settings)),
                      j.max_run_time, coalesce(j.rate_gate, j.expires_at) IS NOT NULL, j.is_long) AS claim
    FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE j.process_id = :process_id AND j.claim_seq = :seq ORDER BY j.claim_rank, j.priority, j.id);
