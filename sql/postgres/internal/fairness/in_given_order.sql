-- sqlq_in_given_order(job_ids, ids, rows, are_plain): what sqlq_lock_candidates gave, in the order of job_ids.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_in_given_order(p_job_ids bigint[], INOUT ids bigint[], INOUT rows tid[], INOUT are_plain boolean)
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    SELECT coalesce(array_agg(id ORDER BY position), '{}'), array_agg(address ORDER BY position) INTO ids, rows FROM (
        SELECT id, max(position) AS position, max(address) AS address FROM (  -- It groups, as a join would be quadratic.
            SELECT id, position, NULL::tid AS address FROM unnest(p_job_ids) WITH ORDINALITY given (id, position)
            UNION ALL SELECT id, NULL, address FROM unnest(ids, rows) locked (id, address)) both_sides
        GROUP BY id HAVING count(address) > 0) paired;
END $$;
