-- sqlq_awaited_join(ids): gives one of a join's jobs that has not ended, or else null. They are taken in a
-- scattered order, so that a join of thousands is looked at about ten times, in whatever order they end.
-- PostgreSQL: ids is the value of the join's step.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_awaited_join(p_ids text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT j.id FROM (
            SELECT id::bigint FROM json_array_elements_text(p_ids::json) WITH ORDINALITY listed (id, position) ORDER BY position * 40503 % 65536) given,
        LATERAL (SELECT id FROM sqlq_job_rows
                 WHERE id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = given.id), given.id) AND finished_at IS NULL OFFSET 0) j
        LIMIT 1);
END $$;
