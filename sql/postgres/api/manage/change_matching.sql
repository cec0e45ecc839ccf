-- sqlq_change_matching(action, selection, low_id, high_id): does as sqlq_retry, sqlq_restart, sqlq_cancel, sqlq_discard or
-- sqlq_run_now to one page of the jobs whose ids are in a range, ends included. selection is a JSON object with any of
-- state, queue and task, and a job changes only if it matches while it is locked. A call reads up to 10,000 jobs in id
-- order, and changes up to 1,000. Returns one row: changed, and next_id, which is the next call's low_id or else null.
-- Locks: to cancel or discard, waits for the matching jobs' unique keys. Then waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_change_matching(
    action text, selection jsonb, low_id bigint, high_id bigint, OUT changed integer, OUT next_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_most_read constant integer := 10000;
    v_most_changed constant integer := 1000;
    v_frees_keys constant boolean := action IN ('cancel', 'discard');
    v_states text[] := CASE action
        WHEN 'retry' THEN '{failed,cancelled}'
        WHEN 'restart' THEN '{failed,cancelled}'
        WHEN 'cancel' THEN '{scheduled,ready,blocked,claimed}'
        WHEN 'discard' THEN '{scheduled,ready,blocked,finished,failed,cancelled}'
        WHEN 'run_now' THEN '{scheduled}'
    END;
    v_ids bigint[];
    v_last_id bigint;
    v_held_up_id bigint;
BEGIN
    IF v_states IS NULL THEN
        PERFORM sqlq_refuse('the action must be retry, restart, cancel, discard or run_now');
    ELSIF low_id IS NULL OR high_id IS NULL THEN
        PERFORM sqlq_refuse('low_id and high_id must be integers');
    END IF;
    PERFORM sqlq_check_selection(selection);
    v_states := ARRAY(SELECT state FROM unnest(v_states) state WHERE state = coalesce(selection ->> 'state', state));

    -- The page is chosen without locks, so that jobs which don't match are never held or waited for.
    SELECT job_ids, last_id INTO v_ids, v_last_id FROM sqlq_scan_jobs(v_states, low_id, high_id, v_most_read);
    v_ids := sqlq_keep_matching(v_ids, selection);
    IF cardinality(v_ids) > v_most_changed THEN
        v_ids := v_ids[:v_most_changed];
        v_last_id := v_ids[v_most_changed];
    END IF;
    next_id := CASE WHEN v_last_id < high_id THEN v_last_id + 1 END;

    IF v_frees_keys THEN
        PERFORM sqlq_hold_unique_keys(v_ids, true);
    END IF;
    PERFORM FROM sqlq_job_rows WHERE id = ANY (v_ids) ORDER BY id FOR UPDATE;
    v_ids := sqlq_keep_matching(v_ids, selection);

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
