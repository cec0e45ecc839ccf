-- sqlq_forget_from(job_id, position): deletes a job's steps from this position on. The file also has sqlq_forget_error(job_id,
-- name), which does so from a stored error or a waiting join, unless any step but an error has been stored since.
-- sqlq_drop_error(job_id, name) deletes only that error, and leaves a gap among the positions.
-- PostgreSQL: that returns the answer of sqlq_save_steps.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_forget_from(p_job_id bigint, p_position integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (DELETE FROM sqlq_steps WHERE job_id = p_job_id AND position > 0 AND position >= p_position RETURNING octet_length(value) AS bytes)
    UPDATE sqlq_long_jobs
    SET steps = p_position - 1, step_bytes = step_bytes - (SELECT coalesce(sum(bytes), 0) FROM gone),
        earlier_steps = CASE WHEN earlier_steps >= p_position THEN p_position - 1 ELSE earlier_steps END
    WHERE job_id = p_job_id;
END $$;

CREATE OR REPLACE FUNCTION sqlq_forget_error(p_job_id bigint, p_name text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    v_step record;
BEGIN
    SELECT position, state = 'failed' OR (kind, state) = ('join', 'waiting') AS may_go INTO v_step FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name;
    IF NOT v_step.may_go OR (SELECT true FROM sqlq_steps WHERE job_id = p_job_id AND position > 0 AND position > v_step.position AND state <> 'failed'
                             ORDER BY position LIMIT 1) THEN
        RETURN 'conflict';
    ELSIF v_step.may_go THEN
        PERFORM sqlq_forget_from(p_job_id, v_step.position);
    END IF;
    RETURN 'done';
END $$;

CREATE OR REPLACE FUNCTION sqlq_drop_error(p_job_id bigint, p_name text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (DELETE FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name AND state = 'failed' RETURNING octet_length(value) AS bytes)
    UPDATE sqlq_long_jobs SET step_bytes = step_bytes - (SELECT coalesce(sum(bytes), 0) FROM gone) WHERE job_id = p_job_id;
END $$;
