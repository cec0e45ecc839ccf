-- sqlq_rotate_keys(queue, priority, cursor, wanted, tasks, is_listed): one line's next ready jobs, taking one from each
-- fair key in turn, from the key after the cursor. Jobs with no key have the empty one. It may give fewer than wanted while
-- more remain.
-- Locks: none.

-- Does so for one generation.
CREATE OR REPLACE FUNCTION sqlq_rotate_generation(
    p_generation bigint, p_queue text, p_priority integer, p_cursor text, p_wanted integer, p_tasks text[], p_is_listed boolean)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE heads (turn, fair_key, id, has_wrapped) AS (
            SELECT 0, p_cursor COLLATE "C", NULL::bigint, false
            UNION ALL
            SELECT last.turn + 1, next.* FROM heads last, LATERAL (
                (SELECT j.fair_key, j.id, last.has_wrapped FROM sqlq_job_rows j
                 WHERE j.state = 'ready' AND j.generation = p_generation AND j.queue = p_queue AND j.priority = p_priority AND j.fair_key > last.fair_key
                   AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed) ORDER BY j.fair_key, j.id LIMIT 1)
                UNION ALL
                (SELECT j.fair_key, j.id, true FROM sqlq_job_rows j
                 WHERE NOT last.has_wrapped AND j.state = 'ready' AND j.generation = p_generation AND j.queue = p_queue AND j.priority = p_priority
                   AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed) ORDER BY j.fair_key, j.id LIMIT 1)
                LIMIT 1) next
            WHERE last.turn < p_wanted AND NOT (next.has_wrapped AND next.fair_key > p_cursor)
        )
        -- With fewer keys than are wanted, each gives the same share, and they are read in laps.
        SELECT job.id FROM heads head, LATERAL (
            SELECT head.id, 0 AS lap
            UNION ALL
            (SELECT j.id, row_number() OVER (ORDER BY j.fair_key, j.id ROWS CURRENT ROW) FROM sqlq_job_rows j
             -- With fair_key = head.fair_key, the planner could walk the primary key through other keys' jobs.
             WHERE j.state = 'ready' AND j.generation = p_generation AND j.queue = p_queue AND j.priority = p_priority AND j.fair_key <= head.fair_key
               AND (j.fair_key, j.id) > (head.fair_key, head.id) AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed)
             ORDER BY j.fair_key, j.id LIMIT (SELECT (p_wanted - 1) / greatest(max(turn), 1) FROM heads))) job
        WHERE head.turn > 0 ORDER BY job.lap, head.turn LIMIT p_wanted);
END $$;

CREATE OR REPLACE FUNCTION sqlq_rotate_keys(
    p_queue text, p_priority integer, p_cursor text, p_wanted integer, p_tasks text[], p_is_listed boolean)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_generations constant bigint[] := sqlq_live_generations('ready');
BEGIN
    IF cardinality(v_generations) = 1 THEN
        RETURN sqlq_rotate_generation(v_generations[1], p_queue, p_priority, p_cursor, p_wanted, p_tasks, p_is_listed);
    END IF;
    -- Together they have at least as many keys as any one, so each has given all the laps that are read here.
    RETURN ARRAY(
        WITH found AS (
            SELECT id, fair_key, row_number() OVER (PARTITION BY fair_key ORDER BY id) - 1 AS lap
            FROM unnest(v_generations) live, unnest(sqlq_rotate_generation(live, p_queue, p_priority, p_cursor, p_wanted, p_tasks, p_is_listed)) given,
                 LATERAL (SELECT id, fair_key FROM sqlq_job_rows WHERE id = given OFFSET 0) j)
        SELECT id FROM found WHERE lap <= (SELECT (p_wanted - 1) / greatest(count(*), 1) FROM found WHERE lap = 0)
        ORDER BY lap, fair_key <= p_cursor, fair_key LIMIT p_wanted);
END $$;
