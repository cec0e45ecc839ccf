-- sqlq_clear_ended(cancelled_after, failed_after, after_id): looks at a page of the jobs, and deletes those that were cancelled
-- or have expired at least cancelled_after seconds ago, and those that failed at least failed_after seconds ago. Null means never.
-- For a job that is older than version 3 of the schema, the time counts from that upgrade. It leaves a job that holds an order,
-- and one that a retry would bring back: of its parent, of its batch or, for a batch, of a member that is not old enough to go.
-- Give a null after_id at first. Returns one row: cleared, and next, which is the after_id of the next page, or null after the last.
-- Locks: tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_clear_ended(
    cancelled_after double precision, failed_after double precision, after_id bigint, OUT cleared integer, OUT next bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_page_size constant integer := sqlq_size_limit('notes per round');
    v_upgraded_at constant timestamptz := (SELECT to_timestamp(version::bigint) FROM sqlq_ledger WHERE part = 'upgraded at');
    v_cancelled_by constant timestamptz := sqlq_now() - make_interval(secs => cancelled_after);
    v_failed_by constant timestamptz := sqlq_now() - make_interval(secs => failed_after);
    v_page bigint[];
    v_job record;
    v_going bigint[] := '{}';
BEGIN
    v_page := ARRAY(
        SELECT ended.id FROM unnest('{failed,cancelled}'::text[]) wanted (state), LATERAL (
            SELECT id FROM sqlq_job_rows WHERE state IN ('failed', 'cancelled') AND state = wanted.state AND id > coalesce(after_id, 0)
            ORDER BY state, id LIMIT v_page_size) ended
        ORDER BY 1 LIMIT v_page_size);
    next := v_page[v_page_size];
    FOR v_job IN
        SELECT j.id, array_remove(ARRAY[
                   (SELECT p.id FROM sqlq_jobs p WHERE p.id = CASE j.wait_kind WHEN 'retry' THEN substr(j.waits_on, 7)::bigint END),
                   (SELECT b.id FROM sqlq_job_rows b WHERE b.id = j.batch_id AND (
                       b.state <> 'failed' OR j.state = 'failed' OR (j.expires_at <= j.finished_at AND starts_with(j.error, 'Expired:'))))], NULL) AS keepers
        FROM sqlq_job_rows j
        WHERE j.id = ANY (v_page) AND greatest(j.finished_at, v_upgraded_at) <= CASE
                  WHEN j.state = 'cancelled' THEN v_cancelled_by WHEN j.state = 'failed' AND NOT j.keeps_turn THEN v_failed_by END
          AND (j.task <> 'pysqlq.batch' OR (
                  SELECT true FROM sqlq_members m WHERE m.batch_id = j.id AND (
                      SELECT (greatest(k.finished_at, v_upgraded_at) <= CASE
                          WHEN k.state = 'cancelled' THEN v_cancelled_by WHEN k.state = 'failed' AND NOT k.keeps_turn THEN v_failed_by END) IS NOT TRUE
                      FROM sqlq_job_rows k WHERE k.id = m.job_id) LIMIT 1) IS NULL)
        ORDER BY j.id FOR UPDATE OF j SKIP LOCKED
    LOOP
        -- A parent or a batch is older than the jobs that it keeps, so a whole chain goes in one pass.
        IF v_job.keepers <@ v_going THEN
            v_going := v_going || v_job.id;
        END IF;
    END LOOP;
    cleared := CASE v_going WHEN '{}' THEN 0 ELSE sqlq_delete_jobs(v_going) END;
END $$;
