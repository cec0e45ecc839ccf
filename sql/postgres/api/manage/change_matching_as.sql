-- sqlq_change_matching_as(who, action, selection, low_id, high_id): does as sqlq_change_matching. A cancel notes who made it, as
-- sqlq_cancel_as does, unless who is null.
-- Locks: to cancel or discard, waits for the matching jobs' unique keys. Then waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_change_matching_as(
    who text, action text, selection jsonb, low_id bigint, high_id bigint, OUT changed integer, OUT next_id bigint)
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
    PERFORM sqlq_sign_cancels(v_ids, who) WHERE action = 'cancel';
    changed := sqlq_change_jobs(action, v_ids);
END $$;
