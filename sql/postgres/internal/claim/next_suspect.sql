-- sqlq_next_suspect(process_id): the crash suspect that this worker should run alone, if it holds no job.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_next_suspect(p_process_id bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM sqlq_job_rows WHERE wait_kind = 'suspect' LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT j.id FROM sqlq_job_rows j
        WHERE j.wait_kind = 'suspect' AND sqlq_serves(p_process_id, j.queue, j.priority)
          AND NOT EXISTS (SELECT FROM sqlq_job_rows WHERE state = 'claimed' AND process_id = p_process_id)
        ORDER BY j.priority, j.id LIMIT 1);
END $$;
