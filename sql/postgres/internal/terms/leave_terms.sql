-- sqlq_leave_terms(job_ids): these jobs have ended, and give up their positions and turns at their order keys. The turns
-- pass on.
-- PostgreSQL: their rows in sqlq_terms go, and each key gets a 'turn' note.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_leave_terms(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (DELETE FROM sqlq_terms WHERE job_id = ANY (p_job_ids) RETURNING order_key)
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', order_key FROM gone WHERE order_key IS NOT NULL;
END $$;
