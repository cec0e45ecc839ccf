-- sqlq_follow_edges(note_ids, are_urgent): reviews or brings back a page of the dependents that 'parent' and 'dependent'
-- notes concern. A note stays for as long as it has dependents left.
-- A dependent watches one parent at a time, as a job that waits at a join watches one of its jobs. Its waits_on says which:
--   'after'     none yet
--   'job:ID'    It is blocked, and this parent has not ended.
--   'retry:ID'  It was cancelled because of this parent, and comes back if that does.
-- PostgreSQL: returns how many jobs changed.
-- Locks: the caller holds the notes. Tries the dependents, then as sqlq_review_dependents.

-- sqlq_noted_dependents(kind, subject_id): the first of the dependents that a 'parent' or 'dependent' note has work for.
-- The planner inlines this function.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_noted_dependents(p_kind text, p_subject_id bigint) RETURNS TABLE (id bigint, wait_kind text)
LANGUAGE sql STABLE AS $$
    -- coalesce keeps the planner on the primary key, and off the index of waiters.
    SELECT j.id, j.wait_kind FROM sqlq_job_rows j WHERE p_kind = 'dependent' AND j.id = p_subject_id AND coalesce(j.waits_on, '') = 'after'
    UNION ALL
    SELECT watcher.* FROM sqlq_parents(p_subject_id, NULL) parent, unnest(CASE
        WHEN parent.state = 'finished' OR (SELECT true FROM sqlq_aliases WHERE sqlq_aliases.id = p_subject_id) THEN ARRAY['job:', 'retry:']
        WHEN parent.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN ARRAY['retry:'] ELSE ARRAY['job:'] END) line,
    LATERAL (SELECT j.id, j.wait_kind FROM sqlq_job_rows j WHERE j.waits_on = line || p_subject_id::text
             ORDER BY j.generation, j.queue, j.priority, j.fair_key, j.id LIMIT sqlq_size_limit('notes per round')) watcher
    WHERE p_kind = 'parent'
$$;

CREATE OR REPLACE FUNCTION sqlq_follow_edges(p_note_ids bigint[], p_are_urgent boolean) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_blocked bigint[];
    v_cancelled bigint[];
    v_joining bigint[];
    v_changed integer := 0;
    v_done integer;
BEGIN
    SELECT array_agg(id) FILTER (WHERE wait_kind = 'after'), array_agg(id) FILTER (WHERE wait_kind = 'retry'), array_agg(id) FILTER (WHERE wait_kind = 'join')
    INTO v_blocked, v_cancelled, v_joining FROM (
        -- The number of edges to read is bounded too, since each job may have thousands.
        SELECT *, sum(awaited_parents) OVER (ROWS UNBOUNDED PRECEDING) - awaited_parents AS edges_before FROM (
            SELECT locked.* FROM unnest(p_note_ids) note_id,
                LATERAL (SELECT kind, subject_id FROM sqlq_notes WHERE id = note_id OFFSET 0) note,
                LATERAL (SELECT id FROM sqlq_noted_dependents(note.kind, note.subject_id) OFFSET 0) noted,
                LATERAL (SELECT id, wait_kind, coalesce(awaited_parents, 0) AS awaited_parents FROM sqlq_job_rows
                         WHERE id = noted.id AND coalesce(wait_kind, '') IN ('after', 'retry', 'join') FOR UPDATE SKIP LOCKED) locked
            LIMIT sqlq_size_limit('notes per round')) dependents) counted
    WHERE edges_before < sqlq_size_limit('parents');
    IF v_cancelled IS NOT NULL THEN  -- These come first, as they may be parents of the others.
        v_changed := sqlq_set_ending('reopened', v_cancelled);
    END IF;
    IF v_blocked IS NOT NULL THEN
        v_changed := v_changed + sqlq_review_dependents(v_blocked, p_are_urgent);
    END IF;
    IF v_joining IS NOT NULL THEN
        v_changed := v_changed + sqlq_review_joins(v_joining);
    END IF;

    DELETE FROM sqlq_notes n
    WHERE id = ANY (p_note_ids) AND (SELECT true FROM sqlq_noted_dependents(n.kind, n.subject_id) LIMIT 1) IS NULL;
    GET DIAGNOSTICS v_done = ROW_COUNT;
    IF v_done < cardinality(p_note_ids) THEN
        PERFORM sqlq_put_off_notes(p_note_ids, v_changed = 0 AND NOT p_are_urgent);
    END IF;
    RETURN v_changed;
END $$;
