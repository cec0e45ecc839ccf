-- sqlq_save_steps(process_id, seq, entries): stores what jobs that the process holds have done. They stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind". A "value" is a string of JSON.
--   'step'         stores "value" under "name". With "state": "failed", it is an error that the job has gone past.
--   'sleep'        begins a wait of "wait" seconds under "name"
--   'receive'      takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'receive_any'  does so for an array of signals' names, which is its "value". It stores the first one's [name, payload].
--   'join'         waits in the same way for an array of jobs' ids to end. With a "state", 'done' or 'failed', it stores "value".
--   'forget'       deletes the error or the waiting join under "name", and any later errors, unless another step has come since
--   'drop'         deletes only the error under "name", whatever has come since
--   'checkpoint'   replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
--   'progress'     replaces the job's progress with "value"
-- What a name first ends with, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'failed', 'timed out'  The job goes on. A join that has timed out is still stored as waiting.
--   'ended'                        So is one whose jobs have all ended, and sqlq_list_joined has their results.
--   'waiting'                      The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'             Nothing changed: the name has another kind or a later step, or the job has reached its limits.
--   'lost'                         The process does not hold the job.
-- Anything new but progress resets a job's count of crashes. A job needs a worker with workflows once it has a join, a receive_any,
-- a step with a "state", or a value with one of pysqlq's own type tags.
-- SQLite: the statement `packed` gives the rows, after the write.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_save_steps;
CREATE VIEW sqlq_save_steps (process_id, seq, entries) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_steps_call INSTEAD OF INSERT ON sqlq_save_steps
BEGIN
    SELECT RAISE(ABORT, 'sqlq: seq must be a number, and entries a JSON array')
    WHERE NEW.seq IS NULL OR iif(json_valid(NEW.entries), json_type(NEW.entries) <> 'array', 1);
    INSERT INTO sqlq_save_entry
    SELECT NEW.process_id, NEW.seq, value ->> 'id', value ->> 'kind', (value ->> 'name') || '', value ->> 'state', (value ->> 'value') || '', value ->> 'wait',
           value ->> 'resumes' IS NOT 0, now
    FROM sqlq_clock, json_each(NEW.entries);
END;

DROP VIEW IF EXISTS sqlq_save_entry;
CREATE VIEW sqlq_save_entry (process_id, seq, job_id, kind, name, state, value, wait, resumes, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_entry_call INSTEAD OF INSERT ON sqlq_save_entry
BEGIN
    SELECT CASE
        WHEN (NEW.kind IN ('checkpoint', 'progress')
              OR (NEW.kind IN ('step', 'sleep', 'receive', 'receive_any', 'join', 'forget', 'drop') AND length(CAST(NEW.name AS BLOB)) BETWEEN 1 AND name_bytes)) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: each entry needs a known "kind", and a "name" of 1 to 255 bytes')
        WHEN length(CAST(NEW.value AS BLOB)) > args_bytes THEN RAISE(ABORT, 'sqlq: a value is larger than 2097152 bytes')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_check_entry SELECT NEW.kind, NEW.state, NEW.value WHERE NEW.state IS NOT NULL OR NEW.kind IN ('receive_any', 'join', 'progress');
    INSERT INTO sqlq_save_progress SELECT NEW.process_id, NEW.seq, id, NEW.value
    FROM sqlq_job_rows WHERE NEW.kind = 'progress' AND id = NEW.job_id AND process_id IS NEW.process_id;
    INSERT INTO sqlq_drop_error SELECT id, NEW.name FROM sqlq_job_rows WHERE NEW.kind = 'drop' AND id = NEW.job_id AND process_id IS NEW.process_id;
    INSERT INTO sqlq_forget_error SELECT id, NEW.name FROM sqlq_job_rows WHERE NEW.kind = 'forget' AND id = NEW.job_id AND process_id IS NEW.process_id;
    INSERT INTO sqlq_begin_steps SELECT id, expires_at FROM sqlq_job_rows
    WHERE NEW.kind NOT IN ('progress', 'forget', 'drop') AND id = NEW.job_id AND process_id IS NEW.process_id AND (NOT is_long OR +expires_at IS NOT NULL);
    UPDATE sqlq_job_rows SET needs_workflows = 1
    WHERE (NEW.kind IN ('receive_any', 'join') OR NEW.state IS NOT NULL OR (NEW.kind <> 'progress' AND instr(NEW.value, '"$type":"pysqlq.')))
      AND id = NEW.job_id AND process_id IS NEW.process_id AND NOT needs_workflows;
    INSERT INTO sqlq_save_checkpoint SELECT NEW.process_id, NEW.seq, id, coalesce(NEW.value, 'null'), NEW.resumes, NEW.now
    FROM sqlq_job_rows WHERE NEW.kind = 'checkpoint' AND id = NEW.job_id AND process_id IS NEW.process_id;
    INSERT INTO sqlq_store_step SELECT id, NEW.kind, NEW.name, NEW.state, NEW.value, NEW.wait, NEW.now
    FROM sqlq_job_rows WHERE NEW.kind NOT IN ('checkpoint', 'progress', 'forget', 'drop') AND id = NEW.job_id AND process_id IS NEW.process_id;
END;

-- statement: write
INSERT INTO sqlq_save_steps (process_id, seq, entries) VALUES (:process_id, :seq, :entries);
-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
SELECT json_group_array(json_array(
    e.key + 1,
    CASE WHEN j.id IS NULL THEN 'lost' WHEN e.value ->> 'kind' IN ('checkpoint', 'progress', 'drop') THEN 'done'
         WHEN e.value ->> 'kind' = 'forget' THEN iif(s.kind IS NULL, 'done', 'conflict')
         WHEN s.kind IS NULL THEN 'full' WHEN s.kind <> e.value ->> 'kind' THEN 'conflict' WHEN s.state <> 'waiting' THEN s.state
         WHEN s.kind = 'sleep' THEN iif(s.due_at <= now, 'done', 'waiting')
         WHEN s.kind <> 'receive' AND (e.value ->> 'state' IS NOT NULL OR s.value IS NOT e.value ->> 'value') THEN 'full'
         WHEN s.kind = 'join' THEN CASE WHEN (SELECT awaited_id IS NULL FROM sqlq_awaited_join w WHERE w.job_id = s.job_id AND w.name = s.name) THEN 'ended'
                                        WHEN s.due_at <= now THEN 'timed out' ELSE 'waiting' END
         ELSE iif((SELECT l.step_bytes + length(CAST(r.received AS BLOB)) - coalesce(length(CAST(s.value AS BLOB)), 0) > step_bytes_per_job
                   FROM sqlq_size_limits, sqlq_long_jobs l CROSS JOIN sqlq_received r ON r.job_id = l.job_id AND r.name = s.name
                   WHERE l.job_id = j.id), 'full', 'waiting') END,
    iif(e.value ->> 'kind' IN ('forget', 'drop'), NULL, nullif(s.value, e.value ->> 'value')), j.cancel_requested IS 1))
FROM sqlq_clock, json_each(:entries) e
LEFT JOIN sqlq_job_rows j ON j.id = e.value ->> 'id' AND j.process_id IS :process_id
LEFT JOIN sqlq_steps s ON s.job_id = j.id AND s.name = (e.value ->> 'name') || '';
