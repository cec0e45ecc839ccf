-- sqlq_scans(action, selection, low_id, high_id, newest_first): reads up to 10,000 jobs in id order, from one end of a
-- range, and gives those that pass the filters, and that the action applies to if it is not null. next_id is where to go on
-- from, or null if it came to the other end. One statement chooses the jobs, so none is missed as it moves between states.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_scans(
    p_action text, p_selection jsonb, p_low_id bigint, p_high_id bigint, p_newest_first boolean, OUT job_ids bigint[], OUT next_id bigint)
LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
DECLARE
    v_most_read constant integer := sqlq_size_limit('jobs per call');
    v_states text[];
    v_is_listed boolean;  -- These states have indexes of their own, so the jobs between theirs need not be read.
    v_ids bigint[];
BEGIN
    PERFORM sqlq_check_selection(p_selection);
    v_states := sqlq_reached_states(p_action, p_selection);
    IF p_low_id IS NULL OR p_high_id IS NULL THEN
        PERFORM sqlq_refuse('low_id and high_id must be integers');
    END IF;
    v_is_listed := v_states <@ '{failed,cancelled}' OR v_states = '{claimed}';

    EXECUTE format($query$
        SELECT array_agg(id) FROM (
            SELECT id FROM (
                (SELECT id FROM sqlq_job_rows WHERE NOT $4 AND id BETWEEN $2 AND $3 ORDER BY id %1$s LIMIT $5)
                UNION ALL
                (SELECT id FROM sqlq_finished_rows WHERE 'finished' = ANY ($1) AND id BETWEEN $2 AND $3 ORDER BY id %1$s LIMIT $5)
                UNION ALL
                SELECT id FROM sqlq_job_rows WHERE $1 = '{claimed}' AND state = 'claimed' AND id + 0 BETWEEN $2 AND $3
                UNION ALL
                SELECT ended.id FROM unnest($1) wanted, LATERAL (
                    -- With state = wanted, the planner could walk the primary key through any number of other jobs.
                    SELECT id FROM sqlq_job_rows
                    WHERE state IN ('failed', 'cancelled') AND (state, id) >= (wanted, $2) AND (state, id) <= (wanted, $3)
                      AND state BETWEEN wanted AND wanted
                    ORDER BY state %1$s, id %1$s LIMIT $5) ended
                WHERE $4) heads
            ORDER BY id %1$s LIMIT $5) seen $query$, CASE WHEN p_newest_first THEN 'DESC' ELSE 'ASC' END)
    INTO v_ids USING v_states, p_low_id, p_high_id, v_is_listed, v_most_read;

    IF v_ids[v_most_read] <> (CASE WHEN p_newest_first THEN p_low_id ELSE p_high_id END) THEN
        next_id := v_ids[v_most_read] + CASE WHEN p_newest_first THEN -1 ELSE 1 END;
    END IF;
    job_ids := sqlq_keep_matching(
        CASE WHEN v_is_listed OR v_ids IS NULL THEN coalesce(v_ids, '{}') END,
        least(v_ids[1], v_ids[cardinality(v_ids)]), greatest(v_ids[1], v_ids[cardinality(v_ids)]), v_states, p_selection);
END $$;
