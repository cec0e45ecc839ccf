-- sqlq_complete(process_id, job_id, result): makes the job's success part of the caller's transaction. If that commits, the
-- job finishes with this result, a text of JSON or null, whatever outcome its worker gives. While it is open, the job
-- neither ends nor runs again. The process must have named the task as transactional when it registered.
-- It is refused unless the process holds the job and nobody has completed it. After a refusal, what the transaction has
-- written can't be committed.
-- SQLite: a refusal rolls the transaction back.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_complete;
CREATE VIEW sqlq_complete (process_id, job_id, result) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_complete_call INSTEAD OF INSERT ON sqlq_complete
BEGIN
    SELECT CASE
        WHEN length(CAST(NEW.result AS BLOB)) > args_bytes THEN RAISE(ROLLBACK, 'sqlq: the result is larger than 2097152 bytes')
        WHEN NOT json_valid(coalesce(NEW.result || '', 'null')) THEN RAISE(ROLLBACK, 'sqlq: the result is not valid JSON')
    END FROM sqlq_size_limits;
    UPDATE sqlq_tokens SET is_completed = 1, result = NEW.result || '' WHERE job_id = NEW.job_id AND process_id = NEW.process_id AND NOT is_completed;
    SELECT RAISE(ROLLBACK, 'sqlq: the job has been completed, or this run no longer holds it, or the transaction is older than the run')
    WHERE NOT changes();
END;

-- statement: write
INSERT INTO sqlq_complete (process_id, job_id, result) VALUES (:process_id, :job_id, :result);
