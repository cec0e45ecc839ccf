-- sqlq_insert_rows(task, now, queue, ..., options, jobs, OUT ids): stores the checked jobs of a group, with their unique
-- keys and terms, and gives their ids in order. The parameters say what a job gets unless it has its own.
-- MySQL: call it inside sqlq_begin. terms are the task's published ones, which it reads with sqlq_read_terms if has_terms.
-- mark goes before the id of a job that has absorbed another.
-- Locks: the new rows, and what sqlq_take_unique_keys takes.

-- sqlq_place_jobs(INOUT jobs, follow_queues, OUT moments): works out where and when the checked "jobs" of a group run.
-- With follow_queues, a job that has a queue of its own and no priority gets that queue's.
-- moments is what sqlq_read_times gives, or null if no job has a "run_at". Call it inside sqlq_begin.
DROP PROCEDURE IF EXISTS sqlq_place_jobs;
CREATE PROCEDURE sqlq_place_jobs(INOUT p_jobs LONGTEXT CHARSET utf8mb4, p_follow_queues BOOLEAN, OUT p_moments LONGBLOB)
SQL SECURITY INVOKER BEGIN
    DECLARE v_all_valid BOOLEAN;
    DECLARE v_default_priority INT;
    DECLARE v_options LONGTEXT CHARSET utf8mb4 DEFAULT '{"run_at": ""}';
    IF JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].run_at') THEN
        CALL sqlq_read_times(p_jobs, p_moments, v_all_valid);
        IF NOT v_all_valid THEN
            CALL sqlq_check_options(v_options);  -- It has the words for refusing a time.
        END IF;
    END IF;
    IF p_follow_queues AND JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].queue') THEN
        CALL sqlq_allow_long_lists();
        SELECT default_priority INTO v_default_priority FROM sqlq_settings WHERE id = 1;
        SELECT CONCAT('[', GROUP_CONCAT(IF(given.queue IS NULL OR given.priority IS NOT NULL, given.job, JSON_SET(
            given.job, '$.priority',
            COALESCE((SELECT q.priority FROM sqlq_queues q WHERE q.name = CAST(given.queue AS BINARY)), v_default_priority)))), ']')
        INTO p_jobs
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
            job JSON PATH '$', queue VARCHAR(255) CHARSET utf8mb4 PATH '$.queue', priority INT PATH '$.priority')) given;
    END IF;
END;

-- sqlq_list_added(first_id, count, OUT ids): the ids that this connection's bulk insert has made, separated by commas.
DROP PROCEDURE IF EXISTS sqlq_list_added;
CREATE PROCEDURE sqlq_list_added(p_first_id BIGINT, p_count INT, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_created_at DATETIME(6);

    -- On MySQL the ids of concurrent inserts interleave, so ours are found by the connection that added them.
    -- Another node of a cluster may have a connection with the same number.
    SELECT MAX(created_at) INTO v_created_at FROM sqlq_job_rows WHERE id = p_first_id;
    SELECT GROUP_CONCAT(id ORDER BY id) INTO p_ids FROM (
        SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id >= p_first_id AND producer = CONNECTION_ID() AND created_at = v_created_at ORDER BY id LIMIT p_count) added;
END;

DROP PROCEDURE IF EXISTS sqlq_insert_rows;
CREATE PROCEDURE sqlq_insert_rows(
    p_task VARBINARY(255), p_now DATETIME(6), p_queue VARBINARY(255), p_priority INT, p_run_at DATETIME(6),
    p_limit_key VARBINARY(512), p_rate_key VARBINARY(512), p_key_rule VARBINARY(512), p_concurrency_key VARBINARY(512),
    p_concurrency_limit INT, p_max_attempts INT, p_max_run_time DOUBLE, p_meta TEXT CHARSET utf8mb4, p_batch_id BIGINT,
    p_parents INT, p_wait_kind VARCHAR(20) CHARSET ascii, p_unique_key VARBINARY(512), p_follows_queue BOOLEAN,
    p_has_terms BOOLEAN, p_terms TEXT CHARSET utf8mb4, p_mark VARCHAR(1) CHARSET ascii, p_options LONGTEXT CHARSET utf8mb4,
    p_jobs LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_order_key, v_debounce_key, v_fair_key VARBINARY(512);
    DECLARE v_takes_keys, v_keeps_turn BOOLEAN;
    DECLARE v_max_wait DOUBLE;
    DECLARE v_expires_at DATETIME(6);
    DECLARE v_moments, v_wanted LONGBLOB;
    DECLARE v_count INT;

    IF p_has_terms THEN
        CALL sqlq_read_terms(p_task, p_jobs, p_options, p_terms, p_unique_key IS NOT NULL OR JSON_CONTAINS_PATH(p_options, 'one', '$.batch', '$.after'),
                             p_now, v_order_key, v_debounce_key, v_fair_key, v_keeps_turn, v_max_wait, v_expires_at);
    END IF;
    CALL sqlq_place_jobs(p_jobs, p_follows_queue, v_moments);
    SET v_takes_keys = p_unique_key IS NOT NULL OR JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].unique_key');
    IF v_takes_keys THEN
        CALL sqlq_take_unique_keys(p_task, p_jobs, p_unique_key, v_wanted);
    END IF;
    INSERT INTO sqlq_job_rows (
        task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key, key_rule,
        concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, producer,
        batch_id, awaited_parents, wait_kind, waits_on,
        has_terms, awaits_turn, keeps_turn, order_key, debounce_key, fair_key, max_wait, expires_at)
    SELECT p_task, args, queue, priority, p_now, run_at,
           CASE WHEN p_wait_kind IS NOT NULL THEN 'blocked' WHEN debounce_key IS NOT NULL THEN 'scheduled'
                WHEN order_key IS NOT NULL THEN 'blocked' WHEN run_at > p_now THEN 'scheduled' ELSE 'ready' END,
           IF(p_wait_kind IS NULL AND COALESCE(debounce_key, order_key) IS NULL AND run_at > p_now, run_at, NULL),
           unique_key, limit_key, rate_key, p_key_rule, concurrency_key,
           p_concurrency_limit, p_max_attempts, p_max_run_time, p_meta, CONNECTION_ID(),
           p_batch_id, p_parents,
           COALESCE(p_wait_kind, CASE WHEN debounce_key IS NOT NULL THEN 'debounce' WHEN order_key IS NOT NULL THEN 'order' END),
           COALESCE(CAST(p_wait_kind AS BINARY), IF(debounce_key IS NULL, CONCAT('order:', order_key), 'debounce')),
           COALESCE(order_key, debounce_key) IS NOT NULL OR v_expires_at IS NOT NULL, order_key IS NOT NULL,
           order_key IS NOT NULL AND v_keeps_turn, order_key, debounce_key, fair_key, v_max_wait, v_expires_at
    FROM (SELECT IF(own.args = 'null', '[]', own.args) AS args, COALESCE(CAST(own.queue AS BINARY), p_queue) AS queue,
                 COALESCE(own.priority, p_priority) AS priority,
                 COALESCE(CASE WHEN SUBSTRING(v_moments, own.position * 26, 1) <> ' '
                               THEN CAST(SUBSTRING(v_moments, own.position * 26 - 25, 26) AS DATETIME(6)) END,
                          p_now + INTERVAL ROUND(own.wait * 1e6) MICROSECOND, p_run_at) AS run_at,
                 COALESCE(CAST(own.unique_key AS BINARY), p_unique_key) AS unique_key,
                 COALESCE(CAST(own.limit_key AS BINARY), p_limit_key) AS limit_key,
                 COALESCE(CAST(own.rate_key AS BINARY), p_rate_key) AS rate_key,
                 COALESCE(CAST(own.concurrency_key AS BINARY), p_concurrency_key) AS concurrency_key,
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
    IF p_has_terms THEN
        CALL sqlq_add_terms(CONCAT('[', p_ids, ']'));
    END IF;
    IF v_takes_keys THEN
        CALL sqlq_settle_unique_keys(p_task, p_jobs, p_unique_key, v_wanted, p_ids);
    END IF;
    IF LOCATE('0', v_wanted) THEN
        CALL sqlq_note_absorbed(CONCAT('[', p_ids, ']'), v_expires_at);
    END IF;
    IF p_mark <> '' AND LOCATE('0', v_wanted) THEN
        SELECT GROUP_CONCAT(IF(SUBSTRING(v_wanted, given.position, 1) = '0', -given.id, given.id) ORDER BY given.position) INTO p_ids
        FROM JSON_TABLE(CONCAT('[', p_ids, ']'), '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given;
    END IF;
END;

-- sqlq_insert_alike_rows does the same for a group's unchecked "args", where the jobs have neither unique keys nor terms.
DROP PROCEDURE IF EXISTS sqlq_insert_alike_rows;
CREATE PROCEDURE sqlq_insert_alike_rows(
    p_task VARBINARY(255), p_now DATETIME(6), p_queue VARBINARY(255), p_priority INT, p_run_at DATETIME(6),
    p_limit_key VARBINARY(512), p_rate_key VARBINARY(512), p_key_rule VARBINARY(512), p_concurrency_key VARBINARY(512),
    p_concurrency_limit INT, p_max_attempts INT, p_max_run_time DOUBLE, p_meta TEXT CHARSET utf8mb4, p_batch_id BIGINT,
    p_parents INT, p_wait_kind VARCHAR(20) CHARSET ascii, p_state VARCHAR(20) CHARSET ascii, p_count INT,
    p_args_list LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes, v_depth INT;
    DECLARE EXIT HANDLER FOR 3157 CALL sqlq_check_args_list(p_args_list);  -- MySQL raises this at its own limit on depth.

    CALL sqlq_size_limit('args bytes', v_bytes);
    CALL sqlq_size_limit('args depth', v_depth);
    -- Taking large arguments out of the list costs as much as storing them, so one statement also checks them.
    INSERT INTO sqlq_job_rows (
        task, args, queue, priority, created_at, run_at, state, due_at, limit_key, rate_key, key_rule,
        concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, producer,
        batch_id, awaited_parents, wait_kind, waits_on)
    SELECT p_task, IF(given.args = 'null', '[]', given.args), p_queue, p_priority, p_now, p_run_at,
           p_state, IF(p_state = 'scheduled', p_run_at, NULL), p_limit_key, p_rate_key,
           p_key_rule, p_concurrency_key, p_concurrency_limit, p_max_attempts, p_max_run_time, p_meta, CONNECTION_ID(),
           p_batch_id, p_parents, p_wait_kind, p_wait_kind
    FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given
    WHERE CASE WHEN LENGTH(given.args) <= v_bytes AND JSON_VALID(given.args) THEN JSON_DEPTH(given.args) <= v_depth
               AND (LEFT(given.args, 1) IN ('[', '{') OR JSON_TYPE(given.args) IN ('OBJECT', 'ARRAY', 'NULL')) END;
    IF ROW_COUNT() < p_count THEN
        CALL sqlq_check_args_list(p_args_list);
    END IF;
    CALL sqlq_list_added(LAST_INSERT_ID(), p_count, p_ids);
END;
