-- sqlq_close_tokens(process_id, outcomes): deletes the tokens of the claims that these outcomes are about to end, so that
-- nobody can complete them later. Where a token overrules an outcome, it takes the job from the process itself:
--   A job that was completed finishes.
--   A job whose worker says that it called sqlq_complete, but which was not completed, has erred.
-- Locks: the write lock, so no transaction that has completed a job can be open.
DROP VIEW IF EXISTS sqlq_close_tokens;
CREATE VIEW sqlq_close_tokens (process_id, outcomes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_close_tokens_call INSTEAD OF INSERT ON sqlq_close_tokens
WHEN EXISTS (SELECT 1 FROM sqlq_tokens) AND iif(json_valid(NEW.outcomes), json_array_length(NEW.outcomes), 0)
BEGIN
    INSERT INTO sqlq_record_outcomes
    SELECT NEW.process_id, json_group_array(json_set(iif(
               t.is_completed, json_object('id', t.job_id, 'outcome', 'finished', 'result', coalesce(t.result, o.value ->> 'result')),
               json_object('id', t.job_id, 'outcome', 'errored', 'error', 'Rolled back: the transaction that completed it did not commit')),
               '$.run_time', o.value ->> 'run_time'))
    FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_tokens t ON t.job_id = o.value ->> 'id'
    WHERE t.process_id = NEW.process_id AND (t.is_completed OR (o.value ->> 'outcome' = 'finished' AND o.value ->> 'completed' IS 1));
    DELETE FROM sqlq_tokens WHERE job_id IN (SELECT value ->> 'id' FROM json_each(NEW.outcomes)) AND process_id = NEW.process_id;
END;
