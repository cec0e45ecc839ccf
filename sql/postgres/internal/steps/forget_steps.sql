-- sqlq_forget_steps(job_ids): deletes the steps, checkpoints, progress and signals of jobs that go or start afresh.
-- PostgreSQL: a signal that is not committed yet, or is for a job that has just become an alias, has a note, which sees to
-- it later.
-- Locks: the caller holds the jobs, if they are still there.
CREATE OR REPLACE FUNCTION sqlq_forget_steps(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM sqlq_long_jobs WHERE job_id = ANY (p_job_ids);
    DELETE FROM sqlq_steps WHERE job_id = ANY (p_job_ids);
    DELETE FROM sqlq_signals s WHERE job_id = ANY (p_job_ids) AND (SELECT true FROM sqlq_aliases WHERE id = s.job_id) IS NULL;
END $$;
