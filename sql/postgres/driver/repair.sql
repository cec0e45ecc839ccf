-- sqlq_repair(): the part of sqlq_mend that never waits, which the dispatcher runs. It frees what jobs that were deleted by
-- hand still hold, and promotes the waiters behind a job that no worker's priority range covers. Returns one row: promoted.
-- Locks: tries slots, unique keys, gates and waiters. Never waits.
CREATE OR REPLACE FUNCTION sqlq_repair(OUT promoted integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_gates text[];
BEGIN
    -- Joining on the job passes over a row that was given to another one just before it was locked.
    UPDATE sqlq_slots SET expires_at = 'epoch' WHERE id = ANY (ARRAY(
        SELECT s.id FROM sqlq_lost_slots() lost JOIN sqlq_slots s USING (id, job_id) FOR UPDATE OF s SKIP LOCKED));
    DELETE FROM sqlq_unique_keys WHERE ctid = ANY (ARRAY(
        SELECT k.ctid FROM sqlq_lost_keys() lost JOIN sqlq_unique_keys k USING (task, unique_key, job_id) FOR UPDATE OF k SKIP LOCKED));

    -- A gate with slots in use promotes by itself when they end.
    v_gates := ARRAY(SELECT w.gate FROM sqlq_waited_gates() w WHERE NOT EXISTS (SELECT FROM sqlq_slots s WHERE s.generation = ANY (sqlq_live_generations('slots')) AND s.gate = w.gate));
    promoted := sqlq_promote_waiters(ARRAY(SELECT unnest(v_gates) EXCEPT SELECT unnest(sqlq_lock_gates(v_gates))), true);
    PERFORM sqlq_free_expired_slots();
END $$;
