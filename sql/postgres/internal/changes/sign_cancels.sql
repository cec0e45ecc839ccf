-- sqlq_sign_cancels(job_ids, who): notes who is cancelling these jobs, just before sqlq_change_jobs does it. It leaves out those
-- that a cancel won't change, and those that someone else has already cancelled.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_sign_cancels(p_job_ids bigint[], p_who text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    UPDATE sqlq_job_rows SET cancelled_by = left(p_who, 255)
    WHERE id = ANY (p_job_ids) AND p_who IS NOT NULL AND cancelled_by IS NULL
      AND CASE state WHEN 'failed' THEN keeps_turn WHEN 'cancelled' THEN wait_kind = 'retry' ELSE true END;
END $$;
