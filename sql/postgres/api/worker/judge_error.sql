-- sqlq_judge_error(process_id, job_id): what an error in this claim would mean now. Returns one row: verdict, and
-- is_completed, which says that a committed transaction has completed the job.
--   'retry'  the job would run again; the outcome 'will retry' holds the database to that
--   'last'   it would fail for good; the outcome 'gave up' holds the database to that
--   'void'   neither, as it was cancelled or completed, or the process no longer holds it
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_judge_error(process_id bigint, job_id bigint, OUT verdict text, OUT is_completed boolean)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT coalesce((
        SELECT CASE WHEN j.attempts >= a.max_attempts THEN 'last' ELSE 'retry' END
        FROM sqlq_job_rows j, sqlq_allowed_attempts(j.task, j.max_attempts) a
        WHERE j.id = $2 AND j.process_id = $1 AND NOT j.cancel_requested AND NOT token.is_completed), 'void'), token.is_completed
    FROM (SELECT EXISTS (SELECT FROM sqlq_tokens t WHERE t.job_id = $2 AND t.process_id = $1 AND t.is_completed) AS is_completed) token
$$;
