-- sqlq_skip_backlog(INOUT job_id): if that job has just been parked, moves past the ready jobs right after it that have its
-- keys and priority, since the same gate would stop them. Reading them costs far less than parking them, which later calls
-- do bit by bit, so one key's backlog doesn't delay the jobs behind it. It looks at 200,000 ids at most.
-- At a throttle only their queue matters, and at a task's stop only their task.
-- MySQL: a cluster's node gives out only every few ids, so those in between don't count.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_skip_backlog;
CREATE PROCEDURE sqlq_skip_backlog(INOUT p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_task, v_queue VARBINARY(255);
    DECLARE v_is_throttle, v_is_stop BOOLEAN;
    DECLARE v_concurrency_key, v_limit_key, v_rate_key, v_key_rule VARBINARY(512);
    DECLARE v_priority, v_concurrency_limit INT;
    DECLARE v_next_id BIGINT;
    DECLARE v_last_id BIGINT DEFAULT p_job_id + 200000 * @@auto_increment_increment;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT priority, task, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule, queue,
           waits_on LIKE 'limit:pysqlq.queue/%', waits_on LIKE 'limit:pysqlq.task/%'
    INTO v_priority, v_task, v_concurrency_key, v_concurrency_limit, v_limit_key, v_rate_key, v_key_rule, v_queue, v_is_throttle, v_is_stop
    FROM sqlq_job_rows WHERE id = p_job_id AND wait_kind IN ('limit', 'rate');
    IF v_task IS NOT NULL THEN
        SELECT id INTO v_next_id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id > p_job_id AND id <= v_last_id AND state = 'ready' AND priority = v_priority
          AND NOT IF(v_is_throttle, queue = v_queue, task = v_task AND (v_is_stop OR (
              concurrency_key <=> v_concurrency_key AND concurrency_limit <=> v_concurrency_limit
              AND limit_key <=> v_limit_key AND rate_key <=> v_rate_key AND key_rule <=> v_key_rule)))
        ORDER BY id LIMIT 1;
        SET p_job_id = COALESCE(v_next_id - 1, v_last_id);
    END IF;
END;
