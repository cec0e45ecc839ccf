-- sqlq_read_terms(task, INOUT jobs, options, declared, is_unique_or_tied, now, and six OUT parameters): works out the order,
-- debounce, fair key and expiry of a group's checked jobs, or refuses the call.
-- A task's published terms are a JSON object of defaults for those options. Under "keys" it has, for each key that depends
-- on the arguments, the "argument", "position" and "prefix" with which SQL can read it, or else an empty object.
-- MySQL: a key that is read from the arguments is added to its job.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_terms;
CREATE PROCEDURE sqlq_read_terms(
    p_task VARBINARY(255), INOUT p_jobs LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, p_declared LONGTEXT CHARSET utf8mb4,
    p_is_unique_or_tied BOOLEAN, p_now DATETIME(6), OUT p_order_key VARBINARY(512), OUT p_debounce_key VARBINARY(512),
    OUT p_fair_key VARBINARY(512), OUT p_keeps_turn BOOLEAN, OUT p_max_wait DOUBLE, OUT p_expires_at DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_terms LONGTEXT CHARSET utf8mb4 DEFAULT JSON_MERGE_PATCH(
        COALESCE(p_declared, '{}'), IF(JSON_TYPE(p_options) = 'OBJECT', p_options, '{}'));
    DECLARE v_rule LONGTEXT CHARSET utf8mb4;
    DECLARE v_option VARCHAR(20) CHARSET utf8mb4;
    DECLARE v_index INT DEFAULT 1;
    DECLARE v_count, v_ordered, v_debounced, v_unique INT;

    IF p_task = 'pysqlq.batch' AND (JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].order_key', '$[*].debounce_key', '$[*].fair_key')
            OR JSON_CONTAINS_PATH(v_terms, 'one', '$.order_key', '$.debounce_key', '$.fair_key', '$.expires_in', '$.expires_at')) THEN
        CALL sqlq_refuse('a batch never runs, so it takes no order, debounce, fair key or expiry: give them to its members');
    END IF;
    WHILE v_index <= 3 AND JSON_CONTAINS_PATH(v_terms, 'one', '$.keys') DO
        SET v_option = ELT(v_index, 'order_key', 'debounce_key', 'fair_key'), v_index = v_index + 1,
            v_rule = JSON_EXTRACT(v_terms, CONCAT('$.keys.', v_option));
        IF JSON_CONTAINS_PATH(v_rule, 'one', '$.argument') AND NOT JSON_CONTAINS_PATH(v_terms, 'one', CONCAT('$.', v_option)) THEN
            CALL sqlq_read_keys(p_jobs, v_option, JSON_UNQUOTE(JSON_EXTRACT(v_rule, '$.argument')), JSON_VALUE(v_rule, '$.position'),
                                COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_rule, '$.prefix')), ''));
        END IF;
    END WHILE;
    SET p_order_key = JSON_UNQUOTE(JSON_EXTRACT(v_terms, '$.order_key')), p_fair_key = JSON_UNQUOTE(JSON_EXTRACT(v_terms, '$.fair_key')),
        p_debounce_key = JSON_UNQUOTE(JSON_EXTRACT(v_terms, '$.debounce_key')), p_max_wait = JSON_EXTRACT(v_terms, '$.max_wait'),
        p_keeps_turn = NOT JSON_UNQUOTE(JSON_EXTRACT(v_terms, '$.order_on_failure')) <=> 'continue',
        p_expires_at = p_now + INTERVAL ROUND(JSON_EXTRACT(v_terms, '$.expires_in') * 1e6) MICROSECOND;
    IF JSON_CONTAINS_PATH(v_terms, 'one', '$.expires_at') THEN
        CALL sqlq_read_time(JSON_UNQUOTE(JSON_EXTRACT(v_terms, '$.expires_at')), p_expires_at);
    END IF;

    SELECT COUNT(*), SUM(p_order_key IS NOT NULL OR order_key IS NOT NULL), SUM(p_debounce_key IS NOT NULL OR debounce_key IS NOT NULL),
           COUNT(unique_key)
    INTO v_count, v_ordered, v_debounced, v_unique FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
        order_key VARCHAR(512) CHARSET utf8mb4 PATH '$.order_key', debounce_key VARCHAR(512) CHARSET utf8mb4 PATH '$.debounce_key',
        unique_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) own;
    SET v_option = CASE WHEN v_ordered < v_count AND JSON_CONTAINS_PATH(v_terms, 'one', '$.keys.order_key') THEN 'order_key'
                        WHEN v_debounced < v_count AND JSON_CONTAINS_PATH(v_terms, 'one', '$.keys.debounce_key') THEN 'debounce_key' END;
    IF v_option IS NOT NULL THEN
        CALL sqlq_refuse(CONCAT('give option "', v_option, '", as the argument that it is made from is missing, or is not one that SQL can read'));
    ELSEIF v_ordered = 0 AND JSON_CONTAINS_PATH(v_terms, 'one', '$.order_on_failure') THEN
        CALL sqlq_refuse('option "order_on_failure" needs an "order_key"');
    ELSEIF v_debounced = 0 AND p_max_wait IS NOT NULL THEN
        CALL sqlq_refuse('option "max_wait" needs a "debounce_key"');
    ELSEIF v_debounced > 0 AND (p_is_unique_or_tied OR v_unique > 0) THEN
        CALL sqlq_refuse('a debounced job can''t have a "unique_key", "batch" or "after"');
    END IF;
END;
