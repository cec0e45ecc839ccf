-- sqlq_complete(process_id, job_id, result): makes the job's success part of the caller's transaction. If that commits, the
-- job finishes with this result, a text of JSON or null, whatever outcome its worker gives. While it is open, the job
-- neither ends nor runs again. The process must have named the task as transactional when it registered.
-- It is refused unless the process holds the job and nobody has completed it. After a refusal, what the transaction has
-- written can't be committed.
-- PostgreSQL: a refusal aborts the transaction.
-- Locks: the claim's token, which workers only ever try.
CREATE OR REPLACE FUNCTION sqlq_complete(process_id bigint, job_id bigint, result text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off  -- At SERIALIZABLE, reading the whole table would make every two completions conflict.
AS $$
BEGIN
    IF result IS NOT NULL THEN
        PERFORM sqlq_check_value(result, 'the result');
    END IF;
    UPDATE sqlq_tokens t SET is_completed = true, result = sqlq_complete.result
    WHERE t.job_id = sqlq_complete.job_id AND t.process_id = sqlq_complete.process_id AND NOT t.is_completed;
    IF NOT FOUND THEN
        PERFORM sqlq_refuse('the job has been completed, or this run no longer holds it, or the transaction is older than the run');
    END IF;
END $$;
