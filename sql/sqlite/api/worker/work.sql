-- sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to
-- idle jobs to start now and up to ahead more to start shortly. The read gives the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and gives the same claims;
-- an older one, or a pruned process, is refused.
-- Locks: the write lock, for one statement that returns nothing, so a slow reader never holds it.
DROP VIEW IF EXISTS sqlq_work;
CREATE VIEW sqlq_work (process_id, seq, outcomes, idle, ahead) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_work_call INSTEAD OF INSERT ON sqlq_work
BEGIN
    SELECT CASE
        WHEN (NEW.seq > 0 AND min(NEW.idle, NEW.ahead) >= 0
              AND max(NEW.idle, NEW.ahead) <= (SELECT jobs_per_call FROM sqlq_size_limits)) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: seq must be positive, and idle and ahead from 0 to 10000')
        WHEN max(seq) IS NULL THEN RAISE(ABORT, 'sqlq: stale worker: the process is not registered')
        WHEN max(seq) > NEW.seq THEN RAISE(ABORT, 'sqlq: stale worker: a later call has been made')
    END FROM sqlq_processes WHERE id = NEW.process_id;
    INSERT INTO sqlq_work_once VALUES (NEW.process_id, NEW.seq, NEW.outcomes, NEW.idle, NEW.ahead);
END;

DROP VIEW IF EXISTS sqlq_work_once;
CREATE VIEW sqlq_work_once (process_id, seq, outcomes, idle, ahead) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_work_once_call INSTEAD OF INSERT ON sqlq_work_once
WHEN NEW.seq > (SELECT seq FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    INSERT INTO sqlq_record_outcomes VALUES (NEW.process_id, NEW.outcomes);
    INSERT INTO sqlq_free_expired_slots VALUES ((SELECT now FROM sqlq_clock));
    UPDATE sqlq_processes
    SET seq = NEW.seq, heartbeat_at = (SELECT now FROM sqlq_clock),
        suspect_id = (SELECT j.id FROM sqlq_job_rows j WHERE j.id = suspect_id AND j.process_id = NEW.process_id)
    WHERE id = NEW.process_id;
    INSERT INTO sqlq_claim_suspect VALUES (NEW.process_id, NEW.seq, NEW.idle);
    INSERT INTO sqlq_claim VALUES (NEW.process_id, NEW.seq, NEW.idle, NEW.ahead);
END;

-- statement: write
INSERT INTO sqlq_work (process_id, seq, outcomes, idle, ahead)
VALUES (:process_id, :seq, :outcomes, :idle, :ahead);
-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
SELECT json_group_array(json_array(
    id, task, queue, args, meta, attempts, run_at, needs_keys, holds_slot, max_attempts, max_run_time))
FROM (SELECT * FROM sqlq_job_rows WHERE process_id = :process_id AND claim_seq = :seq ORDER BY claim_rank, priority, id);
