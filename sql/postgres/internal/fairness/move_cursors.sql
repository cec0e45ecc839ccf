-- sqlq_move_cursors(cursors, is_listed, job_ids, all_passed): moves each line's cursor to the key of the last
-- of these candidates that was claimed or parked, and stores the cursors. With all_passed, the claim is going on past them,
-- and the rest count too.
-- Calls for listed tasks have cursors of their own, or one lane of a worker could keep setting the other's back.
-- PostgreSQL: it returns them, and sqlq_save_call stores them.
-- Locks: the caller holds the process's row.
CREATE OR REPLACE FUNCTION sqlq_move_cursors(p_cursors jsonb, p_is_listed boolean, p_job_ids bigint[], p_all_passed boolean)
RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN octet_length(p_cursors::text) < sqlq_size_limit('cursors bytes') THEN p_cursors ELSE '{}' END || coalesce((
        SELECT jsonb_object_agg(line, fair_key) FROM (
            SELECT DISTINCT ON (j.priority, j.queue) concat(p_is_listed IS TRUE, j.priority, ':', j.queue) AS line, j.fair_key
            FROM unnest(p_job_ids) WITH ORDINALITY given (id, position),
                 LATERAL (SELECT queue, priority, fair_key, state FROM sqlq_job_rows WHERE id = given.id OFFSET 0) j
            WHERE p_all_passed OR j.state <> 'ready' ORDER BY j.priority, j.queue, given.position DESC) last
        WHERE fair_key <> '' OR p_cursors ? line), '{}');
END $$;
