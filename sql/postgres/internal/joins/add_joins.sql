-- sqlq_add_joins(job_id, joined_ids, are_children): has the endings of these jobs kept for as long as that job is.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_add_joins(p_job_id bigint, p_joined_ids bigint[], p_are_children boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_joins (job_id, joined_id, is_child)
    SELECT p_job_id, id, p_are_children FROM unnest(p_joined_ids) id
    WHERE CASE WHEN p_are_children THEN true
               ELSE (SELECT true FROM sqlq_joins WHERE job_id = p_job_id AND joined_id = id ORDER BY is_child LIMIT 1) IS NULL END
    ON CONFLICT DO NOTHING;
END $$;
