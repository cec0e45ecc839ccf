-- sqlq_insert_jobs(task, args, args_list, options, OUT ids): validates, applies the published defaults, and adds
-- one job with args or, inside sqlq_begin, one for each JSON text in args_list. ids is a comma-separated list.
-- Every way of enqueueing ends here. Leaves LAST_INSERT_ID() as it was.
-- Locks: the new rows, and what sqlq_take_unique_key takes.
DROP PROCEDURE IF EXISTS sqlq_insert_jobs;
CREATE PROCEDURE sqlq_insert_jobs(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4,
    p_options LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_task, v_queue, v_unique_argument VARBINARY(255);
    DECLARE v_concurrency_key, v_limit_key, v_rate_key, v_key_rule, v_unique_key VARBINARY(512);
    DECLARE v_priority, v_concurrency_limit, v_max_attempts, v_count, v_unique_position INT;
    DECLARE v_wait, v_max_run_time DOUBLE;
    DECLARE v_run_at DATETIME(6);
    DECLARE v_meta TEXT CHARSET utf8mb4;
    DECLARE v_id BIGINT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        IF v_own IS NOT NULL THEN
            CALL sqlq_end(v_own, FALSE);
        END IF;
        RESIGNAL;
    END;

    -- Calling a procedure is slow here, so a name or arguments that are far below the limits are not sent to be
    -- checked.
    IF (LENGTH(p_task) BETWEEN 1 AND 100) IS NOT TRUE THEN
        CALL sqlq_check_name(p_task, 'the task name must be');
    END IF;
    SET v_task = p_task;
    IF p_args_list IS NOT NULL THEN
        CALL sqlq_check_args_list(p_args_list);
        SET v_count = JSON_LENGTH(p_args_list), p_args = JSON_UNQUOTE(JSON_EXTRACT(p_args_list, '$[0]'));
    ELSEIF (LENGTH(p_args) < 60 AND LEFT(p_args, 1) IN ('[', '{') AND JSON_VALID(p_args)) IS NOT TRUE THEN
        CALL sqlq_check_args(p_args);
    END IF;
    IF p_options IS NOT NULL THEN
        CALL sqlq_check_options(p_options);
        SET v_queue = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.queue')),
            v_concurrency_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.concurrency_key')),
            v_limit_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.limit_key')),
            v_rate_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.rate_key')),
            v_key_rule = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.key_rule')),
            v_unique_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.unique_key')),
            v_priority = JSON_EXTRACT(p_options, '$.priority'),
            v_concurrency_limit = JSON_EXTRACT(p_options, '$.concurrency_limit'),
            v_max_attempts = JSON_EXTRACT(p_options, '$.max_attempts'),
            v_wait = JSON_EXTRACT(p_options, '$.wait'),
            v_max_run_time = JSON_EXTRACT(p_options, '$.max_run_time'),
            v_meta = JSON_EXTRACT(p_options, '$.meta');
        IF JSON_CONTAINS_PATH(p_options, 'one', '$.run_at') THEN
            CALL sqlq_read_time(JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.run_at')), v_run_at);
        END IF;
    END IF;

    SELECT COALESCE(v_queue, t.queue, s.default_queue_name),
           COALESCE(v_priority, t.priority, q.priority, s.default_priority),
           COALESCE(v_run_at, v_now + INTERVAL ROUND(COALESCE(v_wait, t.wait) * 1e6) MICROSECOND, t.run_at, v_now),
           COALESCE(v_unique_key, t.unique_key), COALESCE(v_limit_key, t.limit_key), COALESCE(v_rate_key, t.rate_key),
           COALESCE(v_key_rule, t.key_rule), t.unique_argument, t.unique_position
    INTO v_queue, v_priority, v_run_at, v_unique_key, v_limit_key, v_rate_key, v_key_rule, v_unique_argument, v_unique_position
    FROM sqlq_settings s
    LEFT JOIN sqlq_tasks t ON t.name = v_task
    LEFT JOIN sqlq_queues q ON q.name = COALESCE(v_queue, t.queue, s.default_queue_name)
    WHERE s.id = 1;
    IF v_unique_key IS NULL AND v_unique_argument IS NOT NULL AND NOT v_count <=> 0 THEN
        -- sqlq_insert_batches passes such a task's jobs one at a time.
        CALL sqlq_read_key(p_args, CONVERT(v_unique_argument USING utf8mb4), v_unique_position, v_unique_key);
        IF v_unique_key IS NULL OR v_count > 1 THEN
            CALL sqlq_refuse(
                'give option "unique_key", as the argument that it names is missing, or is not a 64-bit integer or printable ASCII');
        END IF;
    END IF;

    IF v_count = 0 THEN
        SET p_ids = NULL;
    ELSEIF v_count > 1 AND v_unique_key IS NULL THEN
        INSERT INTO sqlq_job_rows (
            task, args, queue, priority, created_at, run_at, state, due_at, limit_key, rate_key, key_rule,
            concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, producer)
        SELECT v_task, IF(given.args = 'null', '[]', given.args), v_queue, v_priority, v_now, v_run_at,
               IF(v_run_at > v_now, 'scheduled', 'ready'), IF(v_run_at > v_now, v_run_at, NULL), v_limit_key, v_rate_key,
               v_key_rule, v_concurrency_key, v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, CONNECTION_ID()
        FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given;
        SET v_id = LAST_INSERT_ID();
        -- On MySQL the ids of concurrent inserts interleave, so ours are found by the connection that added them.
        SELECT GROUP_CONCAT(id ORDER BY id) INTO p_ids FROM (
            SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
            WHERE id >= v_id AND producer = CONNECTION_ID() ORDER BY id LIMIT v_count) added;
    ELSE
        IF v_unique_key IS NOT NULL THEN
            IF p_args_list IS NULL THEN
                CALL sqlq_begin(v_own);
            END IF;
            CALL sqlq_take_unique_key(v_task, v_unique_key, v_id);
        END IF;
        IF v_id IS NULL THEN
            INSERT INTO sqlq_job_rows (
                task, args, queue, priority, created_at, run_at, state, due_at, limit_key, rate_key, key_rule,
                concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, unique_key)
            VALUES (
                v_task, COALESCE(NULLIF(p_args, 'null'), '[]'), v_queue, v_priority, v_now, v_run_at,
                IF(v_run_at > v_now, 'scheduled', 'ready'), IF(v_run_at > v_now, v_run_at, NULL), v_limit_key, v_rate_key,
                v_key_rule, v_concurrency_key, v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, v_unique_key);
            SET v_id = LAST_INSERT_ID();
            IF v_unique_key IS NOT NULL THEN
                UPDATE sqlq_unique_keys SET job_id = v_id WHERE task = v_task AND unique_key = v_unique_key;
            END IF;
        END IF;
        IF v_own IS NOT NULL THEN
            CALL sqlq_end(v_own, TRUE);
        END IF;
        SET p_ids = CONCAT(v_id, REPEAT(CONCAT(',', v_id), COALESCE(v_count, 1) - 1));
    END IF;
    DO LAST_INSERT_ID(v_callers_id);
END;
