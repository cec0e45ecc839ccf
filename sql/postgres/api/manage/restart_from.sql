-- sqlq_restart_from(ids, step): does as sqlq_retry to those of the jobs that have stored a step of this name. Each first
-- forgets that step and the later ones, and its checkpoint if that is later too. The result is the number of jobs that changed.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_restart_from(ids jsonb, step text, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_given constant bigint[] := sqlq_resolve_ids(sqlq_read_ids(ids));
    v_step record;
    v_ids bigint[] := '{}';
    -- Joining the state to '' keeps the plan on the primary key.
    v_locked constant bigint[] := ARRAY(
        SELECT id FROM sqlq_job_rows WHERE id = ANY (v_given) AND state || '' IN ('failed', 'cancelled') ORDER BY id FOR UPDATE);
BEGIN
    FOR v_step IN SELECT job_id, position, stored_at FROM sqlq_steps WHERE job_id = ANY (v_locked) AND name = step LOOP
        UPDATE sqlq_long_jobs SET checkpoint = NULL  -- Release 0.2.0 stored only the time of a checkpoint.
        WHERE job_id = v_step.job_id AND coalesce(earlier_steps >= v_step.position, checkpoint_at >= v_step.stored_at);
        PERFORM sqlq_forget_from(v_step.job_id, v_step.position);
        v_ids := v_ids || v_step.job_id;
    END LOOP;
    changed := sqlq_change_jobs('retry', v_ids);
END $$;
