-- sqlq_skip_backlog(job_id): if that job has just been parked, moves past the ready jobs right after it that have its keys
-- and priority, since the same gate would stop them. Reading them costs far less than parking them, which later calls do
-- bit by bit, so one key's backlog doesn't delay the jobs behind it. It looks at 200,000 ids at most.
-- At a throttle only their queue matters, and at a task's stop only their task.
-- PostgreSQL: it returns the id to go on after.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_skip_backlog(p_job_id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_parked sqlq_job_rows;
BEGIN
    SELECT * INTO v_parked FROM sqlq_job_rows WHERE id = p_job_id;
    IF v_parked.wait_kind IN ('limit', 'rate') IS NOT TRUE THEN
        RETURN p_job_id;
    END IF;
    RETURN coalesce((
        SELECT id - 1 FROM sqlq_job_rows
        -- Joining the state to '' keeps the planner on the primary key, and off the index of ready jobs.
        WHERE id > p_job_id AND id <= p_job_id + 200000 AND state || '' = 'ready' AND priority = v_parked.priority
          AND CASE WHEN starts_with(v_parked.waits_on, 'limit:pysqlq.queue/') THEN queue <> v_parked.queue
                   WHEN starts_with(v_parked.waits_on, 'limit:pysqlq.task/') THEN task <> v_parked.task
                   ELSE (task, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule) IS DISTINCT FROM (
                       v_parked.task, v_parked.concurrency_key, v_parked.concurrency_limit, v_parked.limit_key, v_parked.rate_key,
                       v_parked.key_rule) END
        ORDER BY id LIMIT 1), p_job_id + 200000);
END $$;
