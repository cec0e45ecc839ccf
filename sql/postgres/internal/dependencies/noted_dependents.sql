-- sqlq_noted_dependents(kind, subject_id): the first of the dependents that a 'parent' or 'dependent' note has work for.
-- A dependent watches one parent at a time, and its waits_on says which:
--   'after'     none yet
--   'job:ID'    It is blocked, and this parent has not ended.
--   'retry:ID'  It was cancelled because of this parent, and comes back if that does.
-- The planner inlines this function.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_noted_dependents(p_kind text, p_subject_id bigint) RETURNS TABLE (id bigint, wait_kind text)
LANGUAGE sql STABLE AS $$
    -- coalesce keeps the planner on the primary key, and off the index of waiters.
    SELECT j.id, j.wait_kind FROM sqlq_job_rows j WHERE p_kind = 'dependent' AND j.id = p_subject_id AND coalesce(j.waits_on, '') = 'after'
    UNION ALL
    SELECT watcher.* FROM sqlq_parent_state(p_subject_id, NULL) parent, unnest(CASE
        WHEN parent.state = 'finished' THEN ARRAY['job:', 'retry:']
        WHEN parent.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN ARRAY['retry:'] ELSE ARRAY['job:'] END) line,
    LATERAL (SELECT j.id, j.wait_kind FROM sqlq_job_rows j WHERE j.waits_on = line || p_subject_id::text
             ORDER BY j.queue, j.priority, j.id LIMIT sqlq_size_limit('notes per round')) watcher
    WHERE p_kind = 'parent'
$$;
