-- sqlq_rotate_candidates(job_ids, cursors, tasks, is_listed): where a queue and a priority have fair keys, replaces their
-- candidates by as many jobs in the order of the keys' turns. The others keep their positions. The list ends early if a
-- line gives fewer jobs.
-- PostgreSQL: it returns null if no line has fair keys.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_rotate_candidates(p_job_ids bigint[], p_cursors jsonb, p_tasks text[], p_is_listed boolean)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH lines AS MATERIALIZED (
            SELECT j.queue, j.priority, array_agg(given.position) AS positions, array_agg(given.id) AS ids,
                   (SELECT fair_key > '' FROM sqlq_job_rows
                    WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready'))
                      AND queue = j.queue AND priority = j.priority AND fair_key > ''
                    ORDER BY generation, fair_key LIMIT 1) AS is_fair
            FROM unnest(p_job_ids) WITH ORDINALITY given (id, position),
                 LATERAL (SELECT queue, priority FROM sqlq_job_rows WHERE id = given.id OFFSET 0) j
            GROUP BY j.queue, j.priority
        ), filled AS MATERIALIZED (
            SELECT unnest(CASE WHEN is_fair THEN ARRAY(SELECT unnest(positions) ORDER BY 1) ELSE positions END) AS position,
                   unnest(CASE WHEN is_fair THEN sqlq_rotate_keys(
                       queue, priority, coalesce(p_cursors ->> concat(p_is_listed IS TRUE, priority, ':', queue), ''), cardinality(ids), p_tasks, p_is_listed)
                       ELSE ids END) AS id
            FROM lines WHERE EXISTS (SELECT FROM lines WHERE is_fair)
        )
        SELECT CASE WHEN count(*) > 0 THEN coalesce(array_agg(id ORDER BY position) FILTER (
                   WHERE (position >= (SELECT min(position) FROM filled WHERE id IS NULL)) IS NOT TRUE), '{}') END
        FROM filled);
END $$;
