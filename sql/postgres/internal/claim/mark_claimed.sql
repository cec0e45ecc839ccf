-- sqlq_mark_claimed(process, rank, job_ids, needs_keys): claims jobs that take no place and free no key: plain ones, or
-- those that are claimed only to have their keys computed.
-- Locks: none beyond the jobs, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_mark_claimed(p_process sqlq_processes, p_rank integer, p_job_ids bigint[], p_needs_keys boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = p_process.id, claim_seq = p_process.seq, claim_rank = p_rank,
        attempts = attempts + 1, started_at = v_now, needs_keys = p_needs_keys
    WHERE id = ANY (p_job_ids);
END $$;
