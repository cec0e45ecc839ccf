-- sqlq_cancel_as(who, ids): does as sqlq_cancel, and notes who cancelled each job. A batch's members get the same name.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_cancel_as(who text, ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_ids constant bigint[] := sqlq_resolve_ids(sqlq_read_ids(ids));
BEGIN
    PERFORM sqlq_withdraw(v_ids);  -- This takes the locks in their proper order.
    PERFORM sqlq_sign_cancels(v_ids, who);
    changed := sqlq_change_jobs('cancel', v_ids);
END $$;
