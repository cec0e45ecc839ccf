-- sqlq_find_candidates(first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted): the ids of
-- the next ready jobs, by priority and id, across the unpaused queues in a range of names. It reads past the jobs that
-- sqlq_task_filter leaves out.
-- Where a queue has fair keys, it only shows how many jobs to take from there, and sqlq_rotate_candidates chooses them.
-- Beside other queues, those of its best priority all count as being as old as sqlq_oldest_ready says.
-- PostgreSQL: it also gives the last one's priority. It may give fewer than wanted while more may follow, but null only
-- when none is left.
-- Locks: none.

-- Gives the candidates as rows when several queues have ready jobs. It skips through their names and merges their heads.
-- A queue counts once for each generation that it has jobs in.
CREATE OR REPLACE FUNCTION sqlq_merge_queues(
    p_ranges sqlq_range[], p_first_name text, p_last_name text, p_max_priority integer, p_after_priority integer, p_after_id bigint,
    p_tasks text[], p_is_listed boolean, p_wanted integer)
RETURNS TABLE (id bigint, priority integer) LANGUAGE sql STABLE AS $$
    WITH open_names AS (
        SELECT *, (priority, id) > (p_after_priority, p_after_id) AND sqlq_passes_filter(task, needs_workflows, p_tasks, p_is_listed) AS is_next
        FROM sqlq_ready_heads(p_ranges, p_first_name, p_last_name) WHERE queue <> ALL (ARRAY(SELECT queue FROM sqlq_pauses))
    ), firsts AS (
        SELECT generation, queue, priority, id FROM open_names WHERE is_next AND priority <= p_max_priority
        UNION ALL
        SELECT head.* FROM open_names n, LATERAL (
            SELECT j.generation, j.queue, j.priority, j.id FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = n.generation AND j.queue = n.queue AND j.priority <= p_max_priority
              AND (j.priority, j.fair_key, j.id) > (p_after_priority, '', p_after_id)
              AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed)
            ORDER BY j.priority, j.fair_key, j.id LIMIT 1) head
        WHERE NOT n.is_next
    ), heads AS MATERIALIZED (
        SELECT generation, queue, priority, id AS first_id, oldest_id, coalesce(oldest_id, id) AS id FROM firsts, LATERAL (
            SELECT CASE WHEN (SELECT is_used FROM sqlq_fairness WHERE id = 1) THEN sqlq_oldest_ready(queue, priority, p_tasks, p_is_listed) END
            OFFSET 0) fair (oldest_id)
    ), run AS MATERIALIZED (
        -- With many queues, reading the ids after the best job's costs less than a merge. Only a first round may do so.
        SELECT j.id, j.priority FROM (SELECT * FROM heads ORDER BY priority, id LIMIT 1) best, LATERAL (
            SELECT j.id, j.priority FROM sqlq_job_rows j
            -- Joining the state to '' keeps the planner on the primary key, and off the index of ready jobs.
            WHERE j.id BETWEEN best.id AND best.id + 2 * p_wanted
              AND j.state || '' = 'ready' AND j.priority = best.priority AND j.queue BETWEEN p_first_name AND p_last_name
              AND j.queue <> ALL (ARRAY(SELECT queue FROM sqlq_pauses)) AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed)
            ORDER BY j.id LIMIT p_wanted) j
        WHERE p_after_id = 0 AND (SELECT count(*) FROM heads) > 8
    ), shares AS (
        -- Reading all that is wanted from every queue would multiply the cost, so the n-th best queue gives 1/n of it.
        SELECT *, least(p_wanted, p_wanted / row_number() OVER (ORDER BY priority, id) + 1) AS share
        FROM (SELECT * FROM heads ORDER BY priority, id LIMIT p_wanted) best WHERE NOT EXISTS (SELECT FROM run)
    ), taken AS MATERIALIZED (
        SELECT job.id, job.priority, coalesce(CASE job.priority WHEN s.priority THEN s.oldest_id END, job.id) AS age,
               job.position = s.share AND s.share < p_wanted AS ends_share
        FROM shares s, LATERAL (
            SELECT j.id, j.priority, row_number() OVER (ORDER BY j.priority, j.fair_key, j.id ROWS CURRENT ROW) AS position
            FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = s.generation AND j.queue = s.queue AND j.priority <= p_max_priority
              AND (j.priority, j.fair_key, j.id) >= (s.priority, '', s.first_id)
              AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed)
            ORDER BY j.priority, j.fair_key, j.id LIMIT s.share) job
    )
    -- The order is known only up to the first job that ends a queue's share, as more of that queue may follow it.
    SELECT id, priority FROM (
        SELECT id, priority, id AS age FROM run
        UNION ALL
        SELECT t.id, t.priority, t.age FROM taken t
        WHERE ((t.priority, t.age) > (SELECT priority, age FROM taken WHERE ends_share ORDER BY priority, age LIMIT 1)) IS NOT TRUE) found
    ORDER BY priority, age, id LIMIT p_wanted
$$;

CREATE OR REPLACE FUNCTION sqlq_find_candidates(
    p_first_name text, p_last_name text, p_max_priority integer, p_after_priority integer, p_after_id bigint,
    p_tasks text[], p_is_listed boolean, p_wanted integer,
    OUT ids bigint[], OUT last_priority integer, OUT more_may_follow boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_ranges constant sqlq_range[] := sqlq_ready_ranges();
    v_range sqlq_range;
    v_first record;
    v_head record;
    v_queues integer := 0;
BEGIN
    FOREACH v_range IN ARRAY v_ranges LOOP
        SELECT j.generation, j.queue, j.priority, j.id INTO v_first FROM sqlq_job_rows j
        WHERE j.state = 'ready' AND j.generation = v_range.generation AND j.queue <= least(v_range.last_name, p_last_name)
          AND (j.queue, j.priority, j.fair_key, j.id) >= (greatest(v_range.first_name, p_first_name), v_range.priority, '', v_range.id)
        ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT 1;
        CONTINUE WHEN NOT FOUND;
        v_head := v_first;
        v_queues := v_queues + 1;
        IF v_head.queue < least(v_range.last_name, p_last_name) THEN
            PERFORM FROM sqlq_job_rows
            WHERE state = 'ready' AND generation = v_head.generation AND queue > v_head.queue AND queue <= least(v_range.last_name, p_last_name)
            ORDER BY queue LIMIT 1;
            v_queues := v_queues + FOUND::integer;
        END IF;
        EXIT WHEN v_queues > 1;
    END LOOP;

    IF v_queues > 1 THEN
        SELECT array_agg(id), max(priority), true INTO ids, last_priority, more_may_follow
        FROM sqlq_merge_queues(
            v_ranges, p_first_name, p_last_name, p_max_priority, p_after_priority, p_after_id, p_tasks, p_is_listed, p_wanted);
    ELSIF v_queues = 1 THEN  -- One queue is read directly, because starting the merge's plan costs more than a small claim.
        -- Starting at the head that was just found avoids stepping over the dead rows before it again.
        IF (v_head.priority, v_head.id) > (p_after_priority, p_after_id) THEN
            p_after_priority := v_head.priority;
            p_after_id := v_head.id - 1;
        END IF;
        SELECT array_agg(id), max(priority) INTO ids, last_priority FROM (
            SELECT id, priority FROM sqlq_job_rows
            WHERE state = 'ready' AND generation = v_head.generation AND queue = v_head.queue
              AND NOT EXISTS (SELECT FROM sqlq_pauses WHERE queue = v_head.queue)
              AND priority <= p_max_priority AND (priority, fair_key, id) > (p_after_priority, '', p_after_id)
              AND sqlq_passes_filter(task, needs_workflows, p_tasks, p_is_listed)
            ORDER BY priority, fair_key, id LIMIT p_wanted) best;
        more_may_follow := cardinality(ids) = p_wanted;
    END IF;
END $$;
