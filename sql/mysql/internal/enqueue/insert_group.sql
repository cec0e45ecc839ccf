-- sqlq_insert_group(task, args, args_list, jobs, options, OUT ids): validates a call, applies the published rules, and adds
-- a group of jobs of one task. A job's own options override the group's. Gives the ids in order.
-- MySQL: it adds one job with args or, inside sqlq_begin, one for each element of a group's "args" or "jobs". ids is a
-- comma-separated list. Leaves LAST_INSERT_ID() as it was. A single job is inserted here, since a further call would copy its arguments.
-- Locks: the new rows, and what sqlq_take_unique_key and sqlq_check_ties take. The rules are read into variables, since
-- at REPEATABLE READ an INSERT would lock the rows that it read.
DROP PROCEDURE IF EXISTS sqlq_insert_group;
CREATE PROCEDURE sqlq_insert_group(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4,
    p_jobs LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_task, v_queue VARBINARY(255);
    DECLARE v_concurrency_key, v_limit_key, v_rate_key, v_key_rule, v_unique_key VARBINARY(512);
    DECLARE v_priority, v_concurrency_limit, v_max_attempts, v_parents INT;
    DECLARE v_count INT DEFAULT COALESCE(JSON_LENGTH(p_args_list), JSON_LENGTH(p_jobs));  -- It is null for one job with args.
    DECLARE v_follows_queue, v_reads_keys, v_has_terms, v_own BOOLEAN;
    DECLARE v_wait, v_max_run_time DOUBLE;
    DECLARE v_run_at DATETIME(6);
    DECLARE v_mark VARCHAR(1) CHARSET ascii DEFAULT '';  -- This goes before the id of a job that has absorbed another.
    DECLARE v_id, v_batch_id BIGINT;
    DECLARE v_meta, v_terms, v_parent_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_state, v_wait_kind VARCHAR(20) CHARSET ascii;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_check_call(p_task, v_count, p_options);
    IF p_jobs IS NOT NULL THEN
        CALL sqlq_check_jobs(p_jobs);
    ELSEIF NOT (LENGTH(p_args) < 60 AND LEFT(p_args, 1) IN ('[', '{') AND JSON_VALID(p_args)) THEN  -- Others are plainly valid.
        CALL sqlq_check_args(p_args);
    END IF;
    SET v_task = p_task;
    IF p_options IS NOT NULL THEN
        SET v_queue = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.queue')), v_priority = JSON_EXTRACT(p_options, '$.priority'),
            v_unique_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.unique_key')), v_wait = JSON_EXTRACT(p_options, '$.wait'),
            v_mark = IF(JSON_CONTAINS(p_options, 'true', '$.mark_absorbed'), '-', '');
        IF JSON_CONTAINS_PATH(p_options, 'one', '$.limit_key', '$.rate_key', '$.key_rule', '$.concurrency_key',
                              '$.max_attempts', '$.max_run_time', '$.meta') THEN  -- Each assignment takes time.
            SET v_limit_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.limit_key')),
                v_rate_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.rate_key')),
                v_key_rule = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.key_rule')),
                v_concurrency_key = JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.concurrency_key')),
                v_concurrency_limit = JSON_EXTRACT(p_options, '$.concurrency_limit'), v_meta = JSON_EXTRACT(p_options, '$.meta'),
                v_max_attempts = JSON_EXTRACT(p_options, '$.max_attempts'), v_max_run_time = JSON_EXTRACT(p_options, '$.max_run_time');
        END IF;
        IF JSON_CONTAINS_PATH(p_options, 'one', '$.run_at') THEN
            CALL sqlq_read_time(JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.run_at')), v_run_at);
        END IF;
    END IF;

    -- MariaDB assigns each column before it works out the next, so the one that needs the given priority comes first.
    SELECT COALESCE(v_priority, t.priority) IS NULL, COALESCE(v_queue, t.queue, s.default_queue_name),
           COALESCE(v_priority, t.priority, q.priority, s.default_priority),
           COALESCE(v_run_at, v_now + INTERVAL ROUND(COALESCE(v_wait, t.wait) * 1e6) MICROSECOND, t.run_at, v_now),
           COALESCE(v_unique_key, t.unique_key), COALESCE(v_limit_key, t.limit_key), COALESCE(v_rate_key, t.rate_key),
           COALESCE(v_key_rule, t.key_rule),
           (v_unique_key IS NULL AND t.unique_argument IS NOT NULL) OR (v_limit_key IS NULL AND t.limit_argument IS NOT NULL)
               OR (v_rate_key IS NULL AND t.rate_argument IS NOT NULL),
           CONVERT(t.terms USING utf8mb4), t.terms IS NOT NULL
               OR JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].order_key', '$[*].debounce_key', '$[*].fair_key') OR JSON_CONTAINS_PATH(
               p_options, 'one', '$.order_key', '$.order_on_failure', '$.debounce_key', '$.max_wait', '$.fair_key', '$.expires_in', '$.expires_at')
    INTO v_follows_queue, v_queue, v_priority, v_run_at, v_unique_key, v_limit_key, v_rate_key, v_key_rule, v_reads_keys, v_terms, v_has_terms
    FROM sqlq_settings s
    LEFT JOIN sqlq_tasks t ON t.name = v_task
    LEFT JOIN sqlq_queues q ON q.name = COALESCE(v_queue, t.queue, s.default_queue_name)
    WHERE s.id = 1;
    IF v_follows_queue IS NULL THEN
        CALL sqlq_refuse_unfinished_copy();
    END IF;

    IF v_count IS NULL AND (v_task = 'pysqlq.batch' OR v_has_terms OR JSON_CONTAINS_PATH(p_options, 'one', '$.batch', '$.after', '$.child_of')) THEN
        CALL sqlq_begin(v_own);
    END IF;
    IF v_task = 'pysqlq.batch' OR JSON_CONTAINS_PATH(p_options, 'one', '$.batch', '$.after') THEN
        CALL sqlq_check_ties(v_task, p_jobs, p_options, v_batch_id, v_parent_ids, v_wait_kind);
    END IF;
    IF p_args_list IS NOT NULL AND (v_reads_keys OR v_has_terms OR v_unique_key IS NOT NULL OR v_count = 1) THEN
        CALL sqlq_check_args_list(p_args_list);
        SET p_args = JSON_UNQUOTE(JSON_EXTRACT(p_args_list, '$[0]'));
    END IF;
    IF v_reads_keys AND NOT v_count <=> 0 THEN
        CALL sqlq_add_keys(v_task, p_args, p_args_list, p_jobs, v_key_rule, v_unique_key, v_limit_key, v_rate_key);
    END IF;
    IF v_has_terms AND NOT v_count <=> 0 AND p_jobs IS NULL THEN  -- Only sqlq_insert_rows stores terms.
        CALL sqlq_wrap_args(p_args, p_args_list, p_jobs);
    END IF;

    SET v_state = CASE WHEN v_wait_kind IS NOT NULL THEN 'blocked' WHEN v_run_at > v_now THEN 'scheduled' ELSE 'ready' END,
        v_parents = JSON_LENGTH(v_parent_ids);
    IF v_count = 0 THEN
        SET p_ids = NULL;
    ELSEIF p_jobs IS NOT NULL THEN
        CALL sqlq_insert_rows(
            v_task, v_now, v_queue, v_priority, v_run_at, v_limit_key, v_rate_key, v_key_rule, v_concurrency_key,
            v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, v_batch_id, v_parents, v_wait_kind,
            v_unique_key, v_follows_queue, v_has_terms, v_terms, v_mark, p_options, p_jobs, p_ids);
    ELSEIF v_count > 1 AND v_unique_key IS NULL THEN
        CALL sqlq_insert_alike_rows(
            v_task, v_now, v_queue, v_priority, v_run_at, v_limit_key, v_rate_key, v_key_rule, v_concurrency_key,
            v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, v_batch_id, v_parents, v_wait_kind,
            v_state, v_count, p_args_list, p_ids);
    ELSE
        IF v_unique_key IS NOT NULL THEN
            IF p_args_list IS NULL AND v_own IS NULL THEN
                CALL sqlq_begin(v_own);
            END IF;
            CALL sqlq_take_unique_key(v_task, v_unique_key, v_id);
        END IF;
        IF v_id IS NULL THEN
            INSERT INTO sqlq_job_rows (
                task, args, queue, priority, created_at, run_at, state, due_at, limit_key, rate_key, key_rule,
                concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, unique_key,
                batch_id, awaited_parents, wait_kind, waits_on)
            VALUES (
                v_task, COALESCE(NULLIF(p_args, 'null'), '[]'), v_queue, v_priority, v_now, v_run_at,
                v_state, IF(v_state = 'scheduled', v_run_at, NULL), v_limit_key, v_rate_key,
                v_key_rule, v_concurrency_key, v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, v_unique_key,
                v_batch_id, v_parents, v_wait_kind, v_wait_kind);
            SET v_id = LAST_INSERT_ID(), p_ids = v_id;
            IF v_unique_key IS NOT NULL THEN
                UPDATE sqlq_unique_keys SET job_id = v_id WHERE task = v_task AND unique_key = v_unique_key;
            END IF;
        ELSE
            SET p_ids = CONCAT(v_mark, v_id);
            CALL sqlq_note_absorbed(CONCAT('[', v_id, ']'), NULL);
        END IF;
        IF v_count > 1 THEN
            SET p_ids = CONCAT(p_ids, REPEAT(CONCAT(',', v_mark, v_id), v_count - 1));
        END IF;
    END IF;
    IF p_ids IS NOT NULL AND (v_wait_kind IS NOT NULL OR v_batch_id IS NOT NULL) THEN
        CALL sqlq_tie_jobs(CONCAT('[', p_ids, ']'), v_wait_kind, v_batch_id, v_parent_ids, JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.when')));
    END IF;
    IF JSON_CONTAINS_PATH(p_options, 'one', '$.child_of') THEN
        CALL sqlq_add_joins(JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.child_of')), CONCAT('[', REPLACE(p_ids, '-', ''), ']'), TRUE);
    END IF;
    IF v_own IS NOT NULL THEN
        CALL sqlq_end(v_own, TRUE);
    END IF;
    DO LAST_INSERT_ID(v_callers_id);
END;
