-- sqlq_save_steps(process_id, seq, entries): stores the progress of jobs that the process holds, which stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind":
--   'step'        stores "value", a string of JSON, under "name"
--   'sleep'       begins a wait of "wait" seconds under "name"
--   'receive'     takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'checkpoint'  replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
-- What a name first gets, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'timed out'  The job goes on.
--   'waiting'            The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'   Nothing was stored: the name belongs to another kind, or the job has reached its limits.
--   'lost'               The process does not hold the job.
-- Progress resets a job's count of crashes.
-- SQLite: the statement `packed` gives the rows, after the write.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_save_steps;
CREATE VIEW sqlq_save_steps (process_id, seq, entries) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_steps_call INSTEAD OF INSERT ON sqlq_save_steps
BEGIN
    SELECT RAISE(ABORT, 'sqlq: seq must be a number, and entries a JSON array')
    WHERE NEW.seq IS NULL OR iif(json_valid(NEW.entries), json_type(NEW.entries) <> 'array', 1);
    INSERT INTO sqlq_save_entry
    SELECT NEW.process_id, NEW.seq, value ->> 'id', value ->> 'kind', (value ->> 'name') || '', (value ->> 'value') || '', value ->> 'wait',
           value ->> 'resumes' IS NOT 0, now
    FROM sqlq_clock, json_each(NEW.entries);
END;

DROP VIEW IF EXISTS sqlq_save_entry;
CREATE VIEW sqlq_save_entry (process_id, seq, job_id, kind, name, value, wait, resumes, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_entry_call INSTEAD OF INSERT ON sqlq_save_entry
BEGIN
    SELECT CASE
        WHEN (NEW.kind = 'checkpoint' OR (NEW.kind IN ('step', 'sleep', 'receive') AND length(CAST(NEW.name AS BLOB)) BETWEEN 1 AND name_bytes)) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: each entry needs a known "kind", and a "name" of 1 to 255 bytes')
        WHEN length(CAST(NEW.value AS BLOB)) > args_bytes THEN RAISE(ABORT, 'sqlq: a value is larger than 2097152 bytes')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_begin_steps
    SELECT id, expires_at FROM sqlq_job_rows WHERE id = NEW.job_id AND process_id IS NEW.process_id AND (NOT is_long OR +expires_at IS NOT NULL);
    INSERT INTO sqlq_save_checkpoint SELECT NEW.process_id, NEW.seq, id, coalesce(NEW.value, 'null'), NEW.resumes, NEW.now
    FROM sqlq_job_rows WHERE NEW.kind = 'checkpoint' AND id = NEW.job_id AND process_id IS NEW.process_id;
    INSERT INTO sqlq_save_step SELECT id, NEW.kind, NEW.name, NEW.value, NEW.wait, NEW.now
    FROM sqlq_job_rows WHERE NEW.kind <> 'checkpoint' AND id = NEW.job_id AND process_id IS NEW.process_id;
END;

-- statement: write
INSERT INTO sqlq_save_steps (process_id, seq, entries) VALUES (:process_id, :seq, :entries);
-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
SELECT json_group_array(json_array(
    e.key + 1,
    CASE WHEN j.id IS NULL THEN 'lost' WHEN e.value ->> 'kind' = 'checkpoint' THEN 'done'
         WHEN s.kind IS NULL THEN 'full' WHEN s.kind <> e.value ->> 'kind' THEN 'conflict'
         WHEN s.kind = 'sleep' AND s.due_at <= now THEN 'done'
         WHEN s.kind = 'receive' AND s.state = 'waiting' AND (
             SELECT l.step_bytes + length(CAST(sent.payload AS BLOB)) > step_bytes_per_job FROM sqlq_size_limits, sqlq_long_jobs l
             CROSS JOIN sqlq_signals sent ON sent.job_id = l.job_id AND sent.name = s.name WHERE l.job_id = j.id) THEN 'full'
         ELSE s.state END,
    nullif(s.value, e.value ->> 'value'), j.cancel_requested IS 1))
FROM sqlq_clock, json_each(:entries) e
LEFT JOIN sqlq_job_rows j ON j.id = e.value ->> 'id' AND j.process_id IS :process_id
LEFT JOIN sqlq_steps s ON s.job_id = j.id AND s.name = (e.value ->> 'name') || '';
