-- sqlq_mark_long(job_ids): gives these jobs their rows in sqlq_long_jobs, and the mark that has claims and deletes look there.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_mark_long(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH marked AS (UPDATE sqlq_job_rows SET is_long = true WHERE id = ANY (p_job_ids) RETURNING id)
    INSERT INTO sqlq_long_jobs (job_id) SELECT id FROM marked ON CONFLICT DO NOTHING;
END $$;
