-- sqlq_insert_jobs(task, args, args_list, options, OUT ids): does as sqlq_insert_group, for jobs with no options of their
-- own. The commonest call takes a shorter way: it has one job and no options, and its task has no keys, time or terms.
-- MySQL: a procedure takes time for each of its variables and statements. The shorter way also needs a name and arguments
-- that are far below the limits.
-- Locks: as sqlq_insert_group.
DROP PROCEDURE IF EXISTS sqlq_insert_jobs;
CREATE PROCEDURE sqlq_insert_jobs(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4,
    p_options LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_queue VARBINARY(255);
    DECLARE v_priority INT;

    IF p_options IS NULL AND p_args_list IS NULL AND LENGTH(p_task) BETWEEN 1 AND 100 AND LENGTH(p_args) < 10000
            AND LENGTH(p_args) - LENGTH(REPLACE(REPLACE(p_args, '[', ''), '{', '')) < 20
            AND LEFT(p_args, 1) IN ('[', '{') AND JSON_VALID(p_args) AND p_task <> 'pysqlq.batch' THEN
        SELECT IF(COALESCE(t.wait, t.run_at, t.unique_key, t.unique_argument, t.limit_to, t.rate_to, t.key_rule, t.terms) IS NULL,
                  COALESCE(t.queue, s.default_queue_name), NULL),
               COALESCE(t.priority, q.priority, s.default_priority)
        INTO v_queue, v_priority
        FROM sqlq_settings s
        LEFT JOIN sqlq_tasks t ON t.name = CAST(p_task AS BINARY)
        LEFT JOIN sqlq_queues q ON q.name = COALESCE(t.queue, s.default_queue_name)
        WHERE s.id = 1;
    END IF;
    IF v_queue IS NULL THEN
        CALL sqlq_insert_group(p_task, p_args, p_args_list, NULL, p_options, p_ids);
    ELSE
        INSERT INTO sqlq_job_rows (task, args, queue, priority, created_at, run_at, state)
        VALUES (p_task, p_args, v_queue, v_priority, UTC_TIMESTAMP(6), UTC_TIMESTAMP(6), 'ready');
        SET p_ids = LAST_INSERT_ID(), v_callers_id = LAST_INSERT_ID(v_callers_id);
    END IF;
END;
