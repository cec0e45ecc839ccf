-- sqlq_follow_up(process_id): does some of the work that changes have left for overrides, batches and dependents, as sqlq_work and
-- sqlq_dispatch also do. Returns one row: followed, which is 0 once no such work is due. process_id is null, or else that
-- of an inline process.
-- PostgreSQL: it does nothing above READ COMMITTED, except for an inline process.
-- Locks: as sqlq_apply_overrides. Then tries notes, jobs and batches.
CREATE OR REPLACE FUNCTION sqlq_follow_up(process_id bigint, OUT followed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
BEGIN
    followed := 0;
    IF current_setting('transaction_isolation') = 'read committed'
            OR (SELECT kind = 'inline' FROM sqlq_processes WHERE id = process_id) THEN
        IF (SELECT min(due_at) FROM sqlq_overrides) <= sqlq_now() THEN
            followed := sqlq_apply_overrides();
        END IF;
        followed := followed + sqlq_follow_notes();
    END IF;
END $$;
