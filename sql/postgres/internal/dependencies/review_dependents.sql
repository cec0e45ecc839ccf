-- sqlq_review_dependents(job_ids, is_urgent): looks at the parents of blocked dependents, and makes one decision for each:
--   'fail'    One of its parents was not a kept job.
--   'wait'    One has not ended, and the dependent now watches that one.
--   'cancel'  It wanted success, and one did not succeed. It watches that one, in case it is retried.
--   'skip'    It wanted a failure and none failed, or it wanted success and all were skipped.
--   'run'     It goes on to whatever else it waits for: its turn, its time or a worker.
-- The parent that it watches is marked under its lock, so that whoever changes that next leaves a note.
-- PostgreSQL: if that parent is locked, or has just changed, the dependent is left as it was. For urgent notes it also
-- leaves one that would watch a claimed parent. That is likely to end by the next call, and its worker would have to wait
-- for this one. Returns how many jobs changed.
-- Locks: the caller holds the dependents. Tries the parents that they are to watch.
CREATE OR REPLACE FUNCTION sqlq_review_dependents(p_job_ids bigint[], p_is_urgent boolean) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_decided record;
BEGIN
    WITH judged AS (
        SELECT job.id, parent.parent_id, parent.state, parent.may_change, CASE
                   WHEN parent.parent_id IS NULL THEN 'skip'  -- Only a job that wants a failure waits with no parents.
                   WHEN parent.state IS NULL THEN 'fail'
                   WHEN parent.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN 'wait'
                   WHEN parent.state <> 'finished' AND parent.run_when = 'succeeded' THEN 'cancel'
                   WHEN parent.state = 'finished' AND parent.run_when = 'failed' THEN 'skip'
                   WHEN parent.was_skipped AND parent.run_when = 'succeeded' THEN 'skip'
                   ELSE 'run' END AS decision
        FROM (SELECT DISTINCT unnest(p_job_ids) AS id) job LEFT JOIN LATERAL (
            -- This is the parent that decides. Those that have not ended are taken in a scattered order, so that a job
            -- with thousands is reviewed about ten times, in whatever order they end. So are those that did not succeed,
            -- after the first 16, since they may be retried one by one.
            SELECT p.id AS parent_id, e.run_when, p.state, p.may_change, p.was_skipped
            FROM sqlq_edges e, sqlq_parents(e.parent_id, e.job_id) p
            WHERE e.job_id = job.id
            ORDER BY CASE WHEN p.state IS NULL THEN -1 WHEN p.was_skipped THEN 65539 WHEN p.state = 'finished' THEN 65538
                          WHEN p.state IN ('failed', 'cancelled', 'discarded') THEN 40000 + CASE WHEN e.position <= 16 THEN 0 ELSE 1 + e.position * 40503 % 65536 / 4 END
                          ELSE e.position * 40503 % 65536 / 2 END, e.position
            LIMIT 1) parent ON true
    ), decided AS (
        SELECT id, decision, parent_id, state, watched.is_watched,
               CASE WHEN decision = 'wait' THEN 'job:' WHEN decision = 'cancel' AND may_change THEN 'retry:' END || parent_id AS waits_on
        FROM judged LEFT JOIN LATERAL (
            SELECT p.is_watched FROM sqlq_job_rows p
            WHERE decision IN ('wait', 'cancel') AND NOT (p_is_urgent AND judged.state = 'claimed')
              AND p.id = parent_id AND (p.state IN ('failed', 'cancelled')) = (decision = 'cancel')
            FOR UPDATE SKIP LOCKED) watched ON true
        WHERE decision NOT IN ('wait', 'cancel') OR NOT may_change OR watched.is_watched IS NOT NULL
    )
    SELECT count(*) AS changed, array_agg(parent_id) FILTER (WHERE NOT is_watched) AS to_mark,
           array_agg(id) FILTER (WHERE decision = 'run') AS run, array_agg(id) FILTER (WHERE decision = 'skip') AS skip,
           array_agg(id) FILTER (WHERE decision = 'fail') AS fail, array_agg(id) FILTER (WHERE decision = 'cancel') AS cancel,
           array_agg(id) FILTER (WHERE decision IN ('wait', 'cancel', 'fail')) AS held_back,
           array_agg(id) FILTER (WHERE decision = 'run' AND state <> 'finished') AS handlers,
           jsonb_object_agg(id, jsonb_build_object(
               'wait_kind', CASE WHEN decision = 'wait' THEN 'after' WHEN waits_on IS NOT NULL THEN 'retry' END, 'waits_on', waits_on,
               'error', CASE decision WHEN 'fail' THEN 'Missing parent: job ' || parent_id || ' was never committed, or is no longer kept'
                                      WHEN 'cancel' THEN 'Parent did not succeed: job ' || parent_id
                                                         || CASE state WHEN 'failed' THEN ' ' ELSE ' was ' END || state END))
               FILTER (WHERE decision IN ('wait', 'cancel', 'fail')) AS reasons
    INTO v_decided FROM decided;

    IF v_decided.to_mark IS NOT NULL THEN
        UPDATE sqlq_job_rows SET is_watched = true WHERE id = ANY (v_decided.to_mark);
    END IF;
    IF v_decided.held_back IS NOT NULL THEN
        UPDATE sqlq_job_rows j SET (wait_kind, waits_on, error) = (
            SELECT * FROM jsonb_to_record(v_decided.reasons -> j.id::text) reason (wait_kind text, waits_on text, error text))
        WHERE id = ANY (v_decided.held_back);
    END IF;
    IF v_decided.held_back || v_decided.handlers IS NOT NULL THEN  -- sqlq_yield_turns must see where the parent stands in the job's order.
        INSERT INTO sqlq_notes (kind, line)
        SELECT DISTINCT 'turn', order_key FROM sqlq_job_rows WHERE id = ANY (v_decided.held_back || v_decided.handlers) AND order_key IS NOT NULL;
    END IF;
    IF v_decided.run IS NOT NULL THEN
        PERFORM sqlq_unblock_jobs(v_decided.run, 'after');
    END IF;
    IF v_decided.fail IS NOT NULL THEN
        PERFORM sqlq_enqueue_reports(v_decided.fail, jsonb_object_agg(id, jsonb_build_object(
            'outcome', 'blocked', 'ending', 'failed', 'error', v_decided.reasons -> id::text -> 'error')))
        FROM unnest(v_decided.fail) id;
    END IF;
    IF coalesce(v_decided.skip, v_decided.fail, v_decided.cancel) IS NOT NULL THEN
        PERFORM sqlq_set_ending(ending, ids)
        FROM (VALUES ('finished', v_decided.skip), ('failed', v_decided.fail), ('cancelled', v_decided.cancel)) e (ending, ids)
        WHERE ids IS NOT NULL;
    END IF;
    RETURN v_decided.changed;
END $$;
