-- sqlq_change_matching(action, selection, low_id, high_id): does as sqlq_retry, sqlq_restart, sqlq_cancel, sqlq_discard or
-- sqlq_run_now to one page of the jobs whose ids are in a range, ends included. selection has the filters of find_jobs, and
-- a job changes only if it matches while it is locked. A call reads up to 10,000 jobs in id order, and changes up to 1,000.
-- Returns one row: changed, and next_id, which is the next call's low_id or else null.
-- Locks: to cancel or discard, waits for the matching jobs' unique keys. Then waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_change_matching(
    action text, selection jsonb, low_id bigint, high_id bigint, OUT changed integer, OUT next_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_most_changed constant integer := 1000;
    v_frees_keys constant boolean := action IN ('cancel', 'discard');
    v_ids bigint[];
    v_held_up_id bigint;
BEGIN
    -- The page is chosen without locks, so that jobs which don't match are never held or waited for.
    SELECT scan.job_ids, scan.next_id INTO v_ids, next_id FROM sqlq_scans(coalesce(action, ''), selection, low_id, high_id, false) scan;
    next_id := coalesce(v_ids[v_most_changed + 1], next_id);
    v_ids := v_ids[:v_most_changed];

    IF v_frees_keys THEN
        PERFORM sqlq_hold_unique_keys(v_ids, true);
    END IF;
    PERFORM FROM sqlq_job_rows WHERE id = ANY (v_ids) ORDER BY id FOR UPDATE;
    v_ids := sqlq_keep_matching(v_ids, NULL, NULL, sqlq_reached_states(action, selection), selection);

    -- A job may have got its key since, and a producer may hold that. The next call waits for it, with no job in hand.
    IF v_frees_keys THEN
        v_held_up_id := sqlq_hold_unique_keys(v_ids, false);
    END IF;
    IF v_held_up_id IS NOT NULL THEN
        v_ids := v_ids[:array_position(v_ids, v_held_up_id) - 1];
        next_id := v_held_up_id;
    END IF;
    changed := sqlq_change_jobs(action, v_ids);
END $$;
