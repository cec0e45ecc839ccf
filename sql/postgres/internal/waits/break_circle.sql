-- sqlq_break_circle(parent_id): follows the waits from a watched job that is a batch, or awaits its turn or a
-- join. If they lead back to it, no job on the way could ever run. The newest dependent among them that has a turn then goes last in
-- its order. If there is none, the newest job fails, other than a batch or one whose unique key a producer could be holding.
-- A circle is found from its oldest watched job, so this stops at an older one.
-- PostgreSQL: returns how many jobs changed.
-- Locks: tries that job.
CREATE OR REPLACE FUNCTION sqlq_break_circle(p_parent_id bigint) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_circle record;
    v_error text;
    v_ids bigint[];
BEGIN
    WITH RECURSIVE walk AS (
        SELECT * FROM sqlq_awaited_jobs(p_parent_id)
        UNION
        SELECT next.* FROM walk, sqlq_awaited_jobs(walk.awaited_id) next WHERE walk.wait_kind NOT IN ('after', 'join') OR walk.awaited_id >= p_parent_id)
    SELECT max(id) FILTER (WHERE wait_kind = 'after' AND id IN (SELECT awaited_id FROM walk WHERE wait_kind = 'order')) AS holder_id,
           max(id) FILTER (WHERE wait_kind <> 'members' AND (SELECT unique_key IS NULL FROM sqlq_job_rows j WHERE j.id = walk.id)) AS newest_id,
           array_agg(id ORDER BY id) AS ids
    INTO v_circle FROM walk HAVING bool_or(awaited_id = p_parent_id);
    v_ids := ARRAY(SELECT id FROM sqlq_job_rows
                   WHERE id = coalesce(v_circle.holder_id, v_circle.newest_id)
                     AND (coalesce(wait_kind, '') = 'after' OR (v_circle.holder_id IS NULL AND coalesce(wait_kind, '') IN ('join', 'order', 'debounce')))
                   FOR UPDATE SKIP LOCKED);
    IF v_ids = '{}' THEN
        RETURN 0;
    ELSIF v_circle.holder_id IS NOT NULL THEN
        PERFORM sqlq_leave_terms(v_ids);
        PERFORM sqlq_rejoin_terms(v_ids);
    ELSE
        v_error := 'Circle of waits: it could never run, because these jobs each waited for another of them: '
                   || array_to_string(v_circle.ids[:10], ', ') || CASE WHEN cardinality(v_circle.ids) > 10 THEN ' and others' ELSE '' END;
        UPDATE sqlq_job_rows SET error = v_error WHERE id = v_circle.newest_id;
        PERFORM sqlq_enqueue_reports(v_ids, jsonb_build_object(v_circle.newest_id, jsonb_build_object('outcome', 'blocked', 'ending', 'failed', 'error', v_error)));
        PERFORM sqlq_set_ending('failed', v_ids);
    END IF;
    PERFORM sqlq_wake();
    RETURN 1;
END $$;
