-- sqlq_hold_debounced(line, job_ids, merged_id): lets one job of a task and debounce key go on, and has the others wait as
-- 'debounce' in the line 'earlier job'. One that is running, or is going on with its steps, has that right. Next comes one
-- with steps that was retried by hand, once it has its turn, and last the merged job. That need not wait for a job of its own
-- order key, since the order keeps them apart. So the job that the others wait for never waits for another.
-- PostgreSQL: it reads the line again, since another call may have let a job go on before these were locked.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_hold_debounced(p_line text, p_job_ids bigint[], p_merged_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_key constant text := (SELECT order_key FROM sqlq_job_rows WHERE id = p_merged_id);
    v_first record;
BEGIN
    SELECT j.id, j.is_held, (j.order_key = v_key) IS NOT TRUE AS holds_others INTO v_first
    FROM sqlq_terms t, sqlq_debounced_jobs(t.job_id) j
    WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.debounce_line = p_line
      AND j.ends_first AND (NOT j.is_held OR (NOT j.awaits_turn AND j.id = ANY (p_job_ids)))
    ORDER BY j.is_held, j.id LIMIT 1;
    IF v_first.is_held THEN
        PERFORM sqlq_unblock_jobs(ARRAY[v_first.id], 'debounce');
    END IF;
    IF p_merged_id IS NULL THEN
        RETURN;
    ELSIF v_first.holds_others THEN
        PERFORM sqlq_withdraw(ARRAY[p_merged_id]);
        UPDATE sqlq_job_rows SET state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'earlier job', suspect_group = NULL
        WHERE id = p_merged_id;
    ELSE
        PERFORM sqlq_unblock_jobs(ARRAY[p_merged_id], 'debounce');
    END IF;
END $$;
