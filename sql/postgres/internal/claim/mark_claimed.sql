-- sqlq_mark_claimed(process, rank, rows): claims jobs that take no place and free no unique key.
-- PostgreSQL: they are given by the addresses of their rows.
-- Locks: none beyond the jobs, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_mark_claimed(p_process sqlq_processes, p_rank integer, p_rows tid[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = p_process.id, claim_seq = p_process.seq, claim_rank = p_rank,
        attempts = attempts + 1, started_at = v_now
    WHERE ctid = ANY (p_rows);
END $$;
