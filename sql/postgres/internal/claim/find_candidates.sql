-- sqlq_find_candidates(first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted): the ids
-- of the next ready jobs, by priority and id, across the unpaused queues in a range of names, and the last one's priority.
-- Reads past the jobs that sqlq_task_filter leaves out. May give fewer than wanted while more may follow, but null only
-- when none is left.
-- Where a queue has fair keys, it only shows how many jobs to take from there, and sqlq_rotate_candidates chooses them.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_find_candidates(
    p_first_name text, p_last_name text, p_max_priority integer, p_after_priority integer, p_after_id bigint,
    p_tasks text[], p_is_listed boolean, p_wanted integer,
    OUT ids bigint[], OUT last_priority integer, OUT more_may_follow boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_head record;
BEGIN
    SELECT j.queue, j.priority, j.id, (
        SELECT queue FROM sqlq_job_rows WHERE state = 'ready' AND queue > j.queue AND queue <= p_last_name
        ORDER BY queue LIMIT 1) AS next_queue
    INTO v_head FROM sqlq_job_rows j
    WHERE j.state = 'ready' AND j.queue >= p_first_name AND j.queue <= p_last_name
    ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT 1;

    IF v_head.next_queue IS NOT NULL THEN
        SELECT array_agg(id), max(priority), true INTO ids, last_priority, more_may_follow
        FROM sqlq_merge_queues(
            p_first_name, p_last_name, p_max_priority, p_after_priority, p_after_id, p_tasks, p_is_listed, p_wanted);
    ELSIF FOUND THEN  -- One queue is read directly, because starting the merge's plan costs more than a small claim.
        -- Starting at the head that was just found avoids stepping over the dead rows before it again.
        IF (v_head.priority, v_head.id) > (p_after_priority, p_after_id) THEN
            p_after_priority := v_head.priority;
            p_after_id := v_head.id - 1;
        END IF;
        SELECT array_agg(id), max(priority) INTO ids, last_priority FROM (
            SELECT id, priority FROM sqlq_job_rows
            WHERE state = 'ready' AND queue = v_head.queue AND NOT EXISTS (SELECT FROM sqlq_pauses WHERE queue = v_head.queue)
              AND priority <= p_max_priority AND (priority, fair_key, id) > (p_after_priority, '', p_after_id)
              AND (p_tasks IS NULL OR (task = ANY (p_tasks)) = p_is_listed)
            ORDER BY priority, fair_key, id LIMIT p_wanted) best;
        more_may_follow := cardinality(ids) = p_wanted;
    END IF;
END $$;
