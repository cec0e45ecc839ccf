-- sqlq_issue_tokens(process): makes a token for each job of a transactional task that the process's call has claimed.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_issue_tokens(p_process sqlq_processes) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_tokens (job_id, process_id)
    SELECT id, p_process.id FROM sqlq_job_rows
    WHERE state = 'claimed' AND process_id = p_process.id AND claim_seq = p_process.seq AND p_process.transactional ? task
    ON CONFLICT DO NOTHING;
END $$;
