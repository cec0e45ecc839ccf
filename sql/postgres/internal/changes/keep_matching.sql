-- sqlq_keep_matching(job_ids, selection): those of the jobs that pass every filter of a checked selection, in id order.
-- This is the one place where this dialect says what the filters mean.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_keep_matching(p_job_ids bigint[], p_selection jsonb) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    v_state constant text := p_selection ->> 'state';
    v_queue constant text := p_selection ->> 'queue';
    v_task constant text := p_selection ->> 'task';
BEGIN
    RETURN ARRAY(
        SELECT id FROM sqlq_jobs
        WHERE id = ANY (p_job_ids)
          AND (v_state IS NULL OR state = v_state)
          AND (v_queue IS NULL OR queue = v_queue)
          AND (v_task IS NULL OR task = v_task)
        ORDER BY id);
END $$;
