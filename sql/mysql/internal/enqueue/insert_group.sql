-- sqlq_insert_group(task, args, args_list, jobs, options, OUT ids): validates, applies the published rules, and adds
-- one job with args or, inside sqlq_begin, one for each element of a group's "args" or "jobs".
-- ids is a comma-separated list. Leaves LAST_INSERT_ID() as it was.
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
    DECLARE v_concurrency_key, v_limit_key, v_rate_key, v_key_rule, v_unique_key, v_order_key, v_debounce_key, v_fair_key VARBINARY(512);
    DECLARE v_priority, v_concurrency_limit, v_max_attempts, v_count, v_parents INT;
    DECLARE v_follows_queue, v_reads_keys, v_takes_keys, v_has_terms, v_keeps_turn BOOLEAN;
    DECLARE v_wait, v_max_run_time, v_max_wait DOUBLE;
    DECLARE v_run_at, v_expires_at DATETIME(6);
    DECLARE v_moments, v_wanted LONGBLOB;
    DECLARE v_mark VARCHAR(1) CHARSET ascii DEFAULT '';  -- This goes before the id of a job that has absorbed another.
    DECLARE v_meta, v_terms TEXT CHARSET utf8mb4;
    DECLARE v_id, v_batch_id BIGINT;
    DECLARE v_parent_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_state, v_wait_kind VARCHAR(20) CHARSET ascii;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        IF v_own IS NOT NULL THEN
            CALL sqlq_end(v_own, FALSE);
        END IF;
        RESIGNAL;
    END;

    -- Calling a procedure is slow here, so a name, arguments or options that are plainly valid and far below the limits
    -- are not sent to be checked.
    IF (LENGTH(p_task) BETWEEN 1 AND 100) IS NOT TRUE THEN
        CALL sqlq_check_name(p_task, 'the task name must be');
    END IF;
    SET v_task = p_task;
    IF p_args_list IS NOT NULL THEN
        CALL sqlq_count_jobs(p_args_list, v_count);
    ELSEIF p_jobs IS NOT NULL THEN
        CALL sqlq_count_jobs(p_jobs, v_count);
        CALL sqlq_check_jobs(p_jobs);
    ELSEIF (LENGTH(p_args) < 60 AND LEFT(p_args, 1) IN ('[', '{') AND JSON_VALID(p_args)) IS NOT TRUE THEN
        CALL sqlq_check_args(p_args);
    END IF;
    IF p_options IS NOT NULL THEN
        IF p_options COLLATE utf8mb4_bin NOT REGEXP CONCAT(
                '^[{](("priority": ?-?(0|[1-9][0-9]{0,8})|"batch": ?[1-9][0-9]{0,17}|"after": ?\\[[1-9][0-9]{0,17}\\]|"mark_absorbed": ?true|',
                '"(queue|unique_key|concurrency_key|limit_key|rate_key|key_rule|order_key|debounce_key|fair_key)": ?',
                '"[ !#-\\[\\]-~]{1,100}")(, ?(?=")|(?=[}]))){0,7}[}]\\z') THEN
            CALL sqlq_check_options(p_options);
        END IF;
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
            v_meta = JSON_EXTRACT(p_options, '$.meta'),
            v_mark = IF(JSON_CONTAINS(p_options, 'true', '$.mark_absorbed'), '-', '');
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

    IF v_task = 'pysqlq.batch' OR JSON_CONTAINS_PATH(p_options, 'one', '$.batch', '$.after') THEN
        IF v_count IS NULL THEN
            CALL sqlq_begin(v_own);
        END IF;
        CALL sqlq_check_ties(v_task, p_jobs, p_options, v_batch_id, v_parent_ids, v_wait_kind);
    END IF;
    IF p_args_list IS NOT NULL AND (v_reads_keys OR v_has_terms OR v_unique_key IS NOT NULL OR v_count = 1) THEN
        CALL sqlq_check_args_list(p_args_list);
        SET p_args = JSON_UNQUOTE(JSON_EXTRACT(p_args_list, '$[0]'));
    END IF;
    IF v_reads_keys AND NOT v_count <=> 0 THEN
        CALL sqlq_add_keys(v_task, p_args, p_args_list, p_jobs, v_key_rule, v_unique_key, v_limit_key, v_rate_key);
    END IF;
    IF v_has_terms AND NOT v_count <=> 0 THEN  -- Only the statement for "jobs" below stores terms.
        IF v_count IS NULL AND v_own IS NULL THEN
            CALL sqlq_begin(v_own);
        END IF;
        IF p_jobs IS NULL THEN
            CALL sqlq_wrap_args(p_args, p_args_list, p_jobs);
        END IF;
        CALL sqlq_read_terms(v_task, p_jobs, p_options, v_terms, v_unique_key IS NOT NULL OR JSON_CONTAINS_PATH(p_options, 'one', '$.batch', '$.after'),
                             v_now, v_order_key, v_debounce_key, v_fair_key, v_keeps_turn, v_max_wait, v_expires_at);
    END IF;

    SET v_state = CASE WHEN v_wait_kind IS NOT NULL THEN 'blocked' WHEN v_run_at > v_now THEN 'scheduled' ELSE 'ready' END,
        v_parents = JSON_LENGTH(v_parent_ids);
    IF v_count = 0 THEN
        SET p_ids = NULL;
    ELSEIF p_jobs IS NOT NULL THEN
        CALL sqlq_place_jobs(p_jobs, v_follows_queue, v_moments);
        SET v_takes_keys = v_unique_key IS NOT NULL OR JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].unique_key');
        IF v_takes_keys THEN
            CALL sqlq_take_unique_keys(v_task, p_jobs, v_unique_key, v_wanted);
        END IF;
        INSERT INTO sqlq_job_rows (
            task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key, key_rule,
            concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, producer,
            batch_id, awaited_parents, wait_kind, waits_on,
            has_terms, awaits_turn, keeps_turn, order_key, debounce_key, fair_key, max_wait, expires_at)
        SELECT v_task, args, queue, priority, v_now, run_at,
               CASE WHEN v_wait_kind IS NOT NULL THEN 'blocked' WHEN debounce_key IS NOT NULL THEN 'scheduled'
                    WHEN order_key IS NOT NULL THEN 'blocked' WHEN run_at > v_now THEN 'scheduled' ELSE 'ready' END,
               IF(v_wait_kind IS NULL AND COALESCE(debounce_key, order_key) IS NULL AND run_at > v_now, run_at, NULL),
               unique_key, limit_key, rate_key, v_key_rule, concurrency_key,
               v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, CONNECTION_ID(),
               v_batch_id, v_parents,
               COALESCE(v_wait_kind, CASE WHEN debounce_key IS NOT NULL THEN 'debounce' WHEN order_key IS NOT NULL THEN 'order' END),
               COALESCE(CAST(v_wait_kind AS BINARY), IF(debounce_key IS NULL, CONCAT('order:', order_key), 'debounce')),
               COALESCE(order_key, debounce_key) IS NOT NULL OR v_expires_at IS NOT NULL, order_key IS NOT NULL,
               order_key IS NOT NULL AND v_keeps_turn, order_key, debounce_key, fair_key, v_max_wait, v_expires_at
        FROM (SELECT IF(own.args = 'null', '[]', own.args) AS args, COALESCE(CAST(own.queue AS BINARY), v_queue) AS queue,
                     COALESCE(own.priority, v_priority) AS priority,
                     COALESCE(CASE WHEN SUBSTRING(v_moments, own.position * 26, 1) <> ' '
                                   THEN CAST(SUBSTRING(v_moments, own.position * 26 - 25, 26) AS DATETIME(6)) END,
                              v_now + INTERVAL ROUND(own.wait * 1e6) MICROSECOND, v_run_at) AS run_at,
                     COALESCE(CAST(own.unique_key AS BINARY), v_unique_key) AS unique_key,
                     COALESCE(CAST(own.limit_key AS BINARY), v_limit_key) AS limit_key,
                     COALESCE(CAST(own.rate_key AS BINARY), v_rate_key) AS rate_key,
                     COALESCE(CAST(own.concurrency_key AS BINARY), v_concurrency_key) AS concurrency_key,
                     COALESCE(CAST(own.order_key AS BINARY), v_order_key) AS order_key,
                     COALESCE(CAST(own.debounce_key AS BINARY), v_debounce_key) AS debounce_key,
                     COALESCE(CAST(own.fair_key AS BINARY), v_fair_key, '') AS fair_key
              FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
                  args LONGTEXT CHARSET utf8mb4 PATH '$.args', queue VARCHAR(255) CHARSET utf8mb4 PATH '$.queue',
                  priority INT PATH '$.priority', wait DOUBLE PATH '$.wait', position FOR ORDINALITY,
                  unique_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key',
                  limit_key VARCHAR(512) CHARSET utf8mb4 PATH '$.limit_key',
                  rate_key VARCHAR(512) CHARSET utf8mb4 PATH '$.rate_key',
                  order_key VARCHAR(512) CHARSET utf8mb4 PATH '$.order_key',
                  debounce_key VARCHAR(512) CHARSET utf8mb4 PATH '$.debounce_key',
                  fair_key VARCHAR(512) CHARSET utf8mb4 PATH '$.fair_key',
                  concurrency_key VARCHAR(512) CHARSET utf8mb4 PATH '$.concurrency_key')) own
              WHERE v_wanted IS NULL OR SUBSTRING(v_wanted, own.position, 1) = '1') job;
        SET v_count = ROW_COUNT();
        CALL sqlq_list_added(LAST_INSERT_ID(), v_count, p_ids);
        IF v_has_terms THEN
            CALL sqlq_add_terms(CONCAT('[', p_ids, ']'));
        END IF;
        IF v_takes_keys THEN
            CALL sqlq_settle_unique_keys(v_task, p_jobs, v_unique_key, v_wanted, p_ids);
        END IF;
        IF v_mark <> '' AND LOCATE('0', v_wanted) THEN
            SELECT GROUP_CONCAT(IF(SUBSTRING(v_wanted, given.position, 1) = '0', -given.id, given.id) ORDER BY given.position) INTO p_ids
            FROM JSON_TABLE(CONCAT('[', p_ids, ']'), '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given;
        END IF;
    ELSEIF v_count > 1 AND v_unique_key IS NULL THEN
        BEGIN
            DECLARE v_bytes, v_depth INT;
            DECLARE EXIT HANDLER FOR 3157 CALL sqlq_check_args_list(p_args_list);  -- MySQL's own limit on depth
            CALL sqlq_size_limit('args bytes', v_bytes);
            CALL sqlq_size_limit('args depth', v_depth);
            -- Taking large arguments out of the list costs as much as storing them, so one statement also checks them.
            INSERT INTO sqlq_job_rows (
                task, args, queue, priority, created_at, run_at, state, due_at, limit_key, rate_key, key_rule,
                concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, producer,
                batch_id, awaited_parents, wait_kind, waits_on)
            SELECT v_task, IF(given.args = 'null', '[]', given.args), v_queue, v_priority, v_now, v_run_at,
                   v_state, IF(v_state = 'scheduled', v_run_at, NULL), v_limit_key, v_rate_key,
                   v_key_rule, v_concurrency_key, v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, CONNECTION_ID(),
                   v_batch_id, v_parents, v_wait_kind, v_wait_kind
            FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given
            WHERE CASE WHEN LENGTH(given.args) <= v_bytes AND JSON_VALID(given.args) THEN JSON_DEPTH(given.args) <= v_depth
                       AND (LEFT(given.args, 1) IN ('[', '{') OR JSON_TYPE(given.args) IN ('OBJECT', 'ARRAY', 'NULL')) END;
            IF ROW_COUNT() < v_count THEN
                CALL sqlq_check_args_list(p_args_list);
            END IF;
        END;
        CALL sqlq_list_added(LAST_INSERT_ID(), v_count, p_ids);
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
                concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, unique_key,
                batch_id, awaited_parents, wait_kind, waits_on)
            VALUES (
                v_task, COALESCE(NULLIF(p_args, 'null'), '[]'), v_queue, v_priority, v_now, v_run_at,
                v_state, IF(v_state = 'scheduled', v_run_at, NULL), v_limit_key, v_rate_key,
                v_key_rule, v_concurrency_key, v_concurrency_limit, v_max_attempts, v_max_run_time, v_meta, v_unique_key,
                v_batch_id, v_parents, v_wait_kind, v_wait_kind);
            SET v_id = LAST_INSERT_ID();
            IF v_unique_key IS NOT NULL THEN
                UPDATE sqlq_unique_keys SET job_id = v_id WHERE task = v_task AND unique_key = v_unique_key;
            END IF;
            SET p_ids = v_id;
        ELSE
            SET p_ids = CONCAT(v_mark, v_id);
        END IF;
        IF v_count > 1 THEN
            SET p_ids = CONCAT(p_ids, REPEAT(CONCAT(',', v_mark, v_id), v_count - 1));
        END IF;
    END IF;
    IF p_ids IS NOT NULL AND (v_wait_kind IS NOT NULL OR v_batch_id IS NOT NULL) THEN
        CALL sqlq_tie_jobs(CONCAT('[', p_ids, ']'), v_wait_kind, v_batch_id, v_parent_ids, JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.when')));
    END IF;
    IF v_own IS NOT NULL THEN
        CALL sqlq_end(v_own, TRUE);
    END IF;
    DO LAST_INSERT_ID(v_callers_id);
END;
