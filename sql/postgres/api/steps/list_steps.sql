-- sqlq_list_steps(job_id, last, value_characters): what a job has stored, as rows in the order of storing: its last so many
-- steps, and its checkpoint, which has that kind and no name. Where a limit is null, it gives all the steps or whole values.
-- The columns are position, kind, name, state, value, and stored_at and due_at as seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_steps(p_job_id bigint, p_last integer, p_value_characters integer)
RETURNS TABLE ("position" integer, kind text, name text, state text, value text, stored_at double precision, due_at double precision)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_characters constant integer := coalesce(p_value_characters, sqlq_size_limit('step bytes'));
BEGIN
    RETURN QUERY
    SELECT 0, 'checkpoint', NULL, 'done', left(l.checkpoint, v_characters), date_part('epoch', l.checkpoint_at), NULL
    FROM sqlq_long_jobs l WHERE l.job_id = p_job_id AND l.checkpoint IS NOT NULL
    UNION ALL
    SELECT s.position, s.kind, s.name, CASE WHEN s.kind = 'sleep' AND s.due_at <= sqlq_now() THEN 'done' ELSE s.state END,
           left(s.value, v_characters), date_part('epoch', s.stored_at), date_part('epoch', s.due_at)
    FROM (SELECT * FROM sqlq_steps w WHERE w.job_id = p_job_id AND w.position > 0 ORDER BY w.position DESC LIMIT greatest(coalesce(p_last, 2147483647), 0)) s
    ORDER BY 1;
END $$;
