-- sqlq_break_waits(after): looks at a page of the jobs that others watch, and ends the waits that would never
-- end: see sqlq_break_circle and sqlq_unblock_callbacks. Give null at first. Returns one row: broken, which is how many jobs
-- it changed, and next, which is the "after" of the next page, or null after the last.
-- Locks: tries the jobs that it changes. Never waits.
CREATE OR REPLACE FUNCTION sqlq_break_waits(after text, OUT broken integer, OUT next text)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_page_size constant integer := sqlq_size_limit('notes per round');
    v_line record;
    v_read integer := 0;
BEGIN
    broken := 0;
    FOR v_line IN
        SELECT line.*, (SELECT wait_kind FROM sqlq_job_rows WHERE id = line.parent_id) AS wait_kind FROM (
            SELECT waits_on, substr(waits_on, 5)::bigint AS parent_id, count(*) AS jobs, bool_or(is_awaited) AS any_is_awaited FROM (
                -- An older job that is watched has a look of its own. So a chain of parents that join their children is never followed.
                SELECT waits_on, (is_watched AND id >= substr(waits_on, 5)::bigint) OR batch_id IS NOT NULL
                                 OR coalesce(order_key, debounce_key) IS NOT NULL AS is_awaited FROM sqlq_job_rows
                WHERE waits_on > greatest(after, 'job:') COLLATE "C" AND waits_on < 'job;' ORDER BY waits_on LIMIT v_page_size) page
            GROUP BY waits_on) line
        ORDER BY waits_on
    LOOP
        v_read := v_read + v_line.jobs;
        next := CASE v_read WHEN v_page_size THEN v_line.waits_on END;
        -- A circle goes on from a dependent that another job waits for, which a line that the page has cut may also have.
        IF v_line.wait_kind IN ('members', 'order', 'debounce', 'join') AND (v_line.any_is_awaited OR next IS NOT NULL) THEN
            broken := broken + sqlq_break_circle(v_line.parent_id);
        END IF;
        IF v_line.wait_kind = 'members' AND (SELECT true FROM sqlq_job_rows WHERE wait_kind IN ('order', 'debounce') ORDER BY wait_kind LIMIT 1) THEN
            broken := broken + sqlq_unblock_callbacks(v_line.parent_id);
        END IF;
    END LOOP;
END $$;
