-- sqlq_review_joins(job_ids): looks at jobs that wait at a join. Each becomes ready if all its jobs have ended, and otherwise
-- watches one that has not, as a dependent does.
-- PostgreSQL: a job is left as it was if the one to watch is locked or has just ended, or once this call has read enough.
-- Returns how many jobs changed.
-- Locks: the caller holds the waiting jobs. Tries those that they are to watch.
CREATE OR REPLACE FUNCTION sqlq_review_joins(p_job_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_job_id bigint;
    v_ids text;
    v_awaited_id bigint;
    v_read integer := 0;
    v_changed integer := 0;
BEGIN
    FOR v_job_id IN SELECT DISTINCT unnest(p_job_ids) LOOP
        EXIT WHEN v_read >= sqlq_size_limit('parents');
        SELECT value INTO v_ids FROM sqlq_steps
        WHERE job_id = v_job_id AND name = (SELECT awaited_join FROM sqlq_long_jobs WHERE job_id = v_job_id);
        v_read := v_read + 10 + coalesce(json_array_length(v_ids::json), 0);  -- A join costs as much as ten of its jobs.
        v_awaited_id := sqlq_awaited_join(v_ids);
        IF v_awaited_id IS NULL THEN
            UPDATE sqlq_job_rows SET state = 'ready', generation = DEFAULT, due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = sqlq_now() WHERE id = v_job_id;
            PERFORM sqlq_wake();
        ELSE
            UPDATE sqlq_job_rows SET is_watched = true
            WHERE id = (SELECT id FROM sqlq_job_rows WHERE id = v_awaited_id AND finished_at IS NULL FOR UPDATE SKIP LOCKED);
            CONTINUE WHEN NOT FOUND;
            UPDATE sqlq_job_rows SET waits_on = 'job:' || v_awaited_id WHERE id = v_job_id;
        END IF;
        v_changed := v_changed + 1;
    END LOOP;
    RETURN v_changed;
END $$;
