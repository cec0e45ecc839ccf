-- sqlq_judge_error(process_id, job_id): what an error in this claim would mean now. Returns one row: verdict.
--   'retry'  the job would run again; the outcome 'will retry' holds the database to that
--   'last'   it would fail for good; the outcome 'gave up' holds the database to that
--   'void'   neither, as it was cancelled or completed, or the process no longer holds it
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_judge_error(process_id bigint, job_id bigint, OUT verdict text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT coalesce((
        SELECT CASE WHEN j.attempts >= a.max_attempts THEN 'last' ELSE 'retry' END
        FROM sqlq_job_rows j, sqlq_allowed_attempts(j.task, j.max_attempts) a
        WHERE j.id = $2 AND j.process_id = $1 AND NOT j.cancel_requested
          AND NOT EXISTS (SELECT FROM sqlq_tokens t WHERE t.job_id = $2 AND t.is_completed)), 'void')
$$;
