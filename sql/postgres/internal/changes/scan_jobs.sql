-- sqlq_scan_jobs(states, low_id, high_id, most): reads up to `most` jobs in id order, and returns those in the given
-- states as job_ids. last_id is where it stopped, or null if it came to the end of the range.
-- It reads with one statement, so that it misses no job which moves from one of the states to another.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_scan_jobs(
    p_states text[], p_low_id bigint, p_high_id bigint, p_most integer, OUT job_ids bigint[], OUT last_id bigint)
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    v_only_ended constant boolean := p_states <@ '{failed,cancelled}';
BEGIN
    SELECT array_agg(id) FILTER (WHERE state = ANY (p_states)), CASE WHEN count(*) = p_most THEN max(id) END
    INTO job_ids, last_id
    FROM (
        SELECT id, state FROM (
            SELECT ended.id, ended.state FROM unnest(p_states) wanted, LATERAL (
                -- With state = wanted, the planner could walk the primary key through any number of other jobs.
                SELECT id, state FROM sqlq_job_rows
                WHERE state IN ('failed', 'cancelled') AND (state, id) >= (wanted, p_low_id) AND state <= wanted
                ORDER BY state, id LIMIT p_most) ended
            WHERE v_only_ended
            UNION ALL
            (SELECT id, state FROM sqlq_job_rows
             WHERE NOT v_only_ended AND p_states <> '{finished}' AND id >= p_low_id ORDER BY id LIMIT p_most)
            UNION ALL
            (SELECT id, 'finished' FROM sqlq_finished_rows
             WHERE 'finished' = ANY (p_states) AND id >= p_low_id ORDER BY id LIMIT p_most)) heads
        WHERE id <= p_high_id ORDER BY id LIMIT p_most) seen;
END $$;
