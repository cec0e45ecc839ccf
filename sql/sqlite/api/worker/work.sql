-- sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to idle jobs to start
-- now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims; an older one, or a pruned
-- process, is refused.
-- Locks: the write lock, for one statement that returns nothing, so a slow reader never holds it.
DROP VIEW IF EXISTS sqlq_work;
CREATE VIEW sqlq_work (process_id, seq, outcomes, idle, ahead) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_work_call INSTEAD OF INSERT ON sqlq_work
BEGIN
    INSERT INTO sqlq_work_on VALUES (NEW.process_id, NEW.seq, NEW.outcomes, NEW.idle, NEW.ahead, NULL);
END;

-- statement: write
INSERT INTO sqlq_work (process_id, seq, outcomes, idle, ahead)
VALUES (:process_id, :seq, :outcomes, :idle, :ahead);
-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
SELECT json_group_array(json_array(
    id, task, queue, args, meta, attempts, run_at, needs_keys, holds_slot, allowed_attempts, max_run_time))
FROM (SELECT j.id, j.task, j.queue, j.args, j.meta, j.attempts, j.run_at, j.needs_keys, j.holds_slot, j.max_run_time,
             coalesce(j.max_attempts, t.max_attempts, (SELECT max_attempts FROM sqlq_settings)) AS allowed_attempts
      FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task
      WHERE j.process_id = :process_id AND j.claim_seq = :seq ORDER BY j.claim_rank, j.priority, j.id);
