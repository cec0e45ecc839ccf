-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Every gate with waiters is looked at again, as its limit or its key may have changed. Where a rate's window gets
-- shorter, the places in use there last for one new window at most.
-- Locks: the rows written, which readers never wait for. To change any, the caller holds the settings row.
-- Then as sqlq_shorten_windows.

-- sqlq_shorten_windows(gate, is_prefix, ends_at): has the places at a task's rates end by that time. gate is one gate's name or, with
-- is_prefix, the start of several. A job that is handed back cancels its place with a row below zero, which must never
-- outlast that place. So the places go first, then the times that the claims hold, and then such rows as came meanwhile.
-- Locks: waits for the gates' slots, and for the jobs that are running there.
DROP PROCEDURE IF EXISTS sqlq_shorten_windows;
CREATE PROCEDURE sqlq_shorten_windows(p_gate VARBINARY(520), p_is_prefix BOOLEAN, p_ends_at DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_length INT DEFAULT LENGTH(p_gate) + (NOT p_is_prefix);
    DECLARE v_pass INT DEFAULT 1;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    CALL sqlq_allow_long_lists();
    WHILE v_pass <= 2 DO
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM sqlq_slots
        WHERE LEFT(gate, v_length) = p_gate AND job_id > 0 AND expires_at > p_ends_at AND (v_pass = 1 OR places < 0);
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id SET s.expires_at = p_ends_at;
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids FROM sqlq_job_rows FORCE INDEX (to_serve)
        WHERE v_pass = 1 AND state = 'claimed' AND LEFT(rate_gate, v_length) = p_gate;
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.rate_until = LEAST(j.rate_until, p_ends_at);
        SET v_pass = v_pass + 1;
    END WHILE;
END;

DROP PROCEDURE IF EXISTS sqlq_store_rules;
CREATE PROCEDURE sqlq_store_rules(p_declarations LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_gate VARBINARY(520);
    DECLARE v_is_prefix BOOLEAN;
    DECLARE v_window DOUBLE;
    DECLARE c_shortened CURSOR FOR
        SELECT CONCAT('rate:', COALESCE(t.rate_key, CONCAT(COALESCE(t.rate_group, CAST(given.rate_group AS BINARY), t.name), '/'))),
               t.rate_key IS NULL, given.rate_per
        FROM JSON_TABLE(p_declarations, '$.tasks[*]' COLUMNS (
            name VARCHAR(255) CHARSET utf8mb4 PATH '$.name', rate_per DOUBLE PATH '$.rate_per',
            rate_group VARCHAR(255) CHARSET utf8mb4 PATH '$.rate_group')) given
        STRAIGHT_JOIN sqlq_tasks t ON t.name = CAST(given.name AS BINARY) WHERE given.rate_per < t.rate_per;

    IF JSON_CONTAINS_PATH(p_declarations, 'one', '$.settings') THEN
        -- A setting that is not given goes back to the default that its column has.
        REPLACE INTO sqlq_settings (id) VALUES (1);
        -- Booleans are read as text, because MySQL gives 'true' and MariaDB gives '1' or 'true', by version.
        UPDATE JSON_TABLE(p_declarations, '$.settings' COLUMNS (
            default_queue_name TEXT CHARSET utf8mb4 PATH '$.default_queue_name',
            default_priority INT PATH '$.default_priority',
            max_attempts INT PATH '$.max_attempts',
            destroy_failed_jobs VARCHAR(5) PATH '$.destroy_failed_jobs',
            preserve_finished_jobs VARCHAR(5) PATH '$.preserve_finished_jobs',
            default_concurrency_control_period DOUBLE PATH '$.default_concurrency_control_period')) given
        STRAIGHT_JOIN sqlq_settings s ON s.id = 1
        SET s.default_queue_name = COALESCE(CAST(given.default_queue_name AS BINARY), s.default_queue_name),
            s.default_priority = COALESCE(given.default_priority, s.default_priority),
            s.max_attempts = COALESCE(given.max_attempts, s.max_attempts),
            s.destroy_failed_jobs = COALESCE(given.destroy_failed_jobs IN ('true', '1'), s.destroy_failed_jobs),
            s.preserve_finished_jobs = COALESCE(given.preserve_finished_jobs IN ('true', '1'), s.preserve_finished_jobs),
            s.default_concurrency_control_period = given.default_concurrency_control_period;
    END IF;

    IF JSON_CONTAINS_PATH(p_declarations, 'one', '$.queues') THEN
        DELETE FROM sqlq_queues WHERE name IS NOT NULL;
        INSERT INTO sqlq_queues (name, priority) SELECT name, priority FROM JSON_TABLE(p_declarations, '$.queues[*]' COLUMNS (
            name TEXT CHARSET utf8mb4 PATH '$.name', priority INT PATH '$.priority')) given;
    END IF;

    OPEN c_shortened;
    BEGIN
        DECLARE EXIT HANDLER FOR NOT FOUND CLOSE c_shortened;
        LOOP  -- A job that has just been claimed may start a tenth of a second from now.
            FETCH c_shortened INTO v_gate, v_is_prefix, v_window;
            CALL sqlq_shorten_windows(v_gate, v_is_prefix, UTC_TIMESTAMP(6) + INTERVAL ROUND((v_window + 0.1) * 1e6) MICROSECOND);
        END LOOP;
    END;
    REPLACE INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions)
    SELECT name, queue, priority, wait, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(run_at * 1e6) MICROSECOND,
           unique_key, max_attempts, destroy_failed_jobs IN ('true', '1'), rerun_interrupted IN ('true', '1'),
           wants_reports IN ('true', '1'), limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
           key_rule, unique_argument, unique_position,
           limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position,
           limit_discards IN ('true', '1'), IF(LEFT(terms, 1) = '{', CONCAT(terms), NULL), CONCAT(positions)
    FROM JSON_TABLE(p_declarations, '$.tasks[*]' COLUMNS (
        name TEXT CHARSET utf8mb4 PATH '$.name',
        queue TEXT CHARSET utf8mb4 PATH '$.queue',
        priority INT PATH '$.priority',
        wait DOUBLE PATH '$.wait',
        run_at DOUBLE PATH '$.run_at_epoch',
        unique_key TEXT CHARSET utf8mb4 PATH '$.unique_key',
        max_attempts INT PATH '$.max_attempts',
        destroy_failed_jobs VARCHAR(5) PATH '$.destroy_failed_jobs',
        rerun_interrupted VARCHAR(5) PATH '$.rerun_interrupted',
        wants_reports VARCHAR(5) PATH '$.wants_reports',
        limit_to INT PATH '$.limit_to',
        limit_key TEXT CHARSET utf8mb4 PATH '$.limit_key',
        limit_duration DOUBLE PATH '$.limit_duration',
        rate_to INT PATH '$.rate_to',
        rate_per DOUBLE PATH '$.rate_per',
        rate_key TEXT CHARSET utf8mb4 PATH '$.rate_key',
        key_rule TEXT CHARSET utf8mb4 PATH '$.key_rule',
        unique_argument TEXT CHARSET utf8mb4 PATH '$.unique_argument',
        unique_position INT PATH '$.unique_position',
        limit_group TEXT CHARSET utf8mb4 PATH '$.limit_group',
        limit_argument TEXT CHARSET utf8mb4 PATH '$.limit_argument',
        limit_position INT PATH '$.limit_position',
        rate_group TEXT CHARSET utf8mb4 PATH '$.rate_group',
        rate_argument TEXT CHARSET utf8mb4 PATH '$.rate_argument',
        rate_position INT PATH '$.rate_position',
        limit_discards VARCHAR(5) PATH '$.limit_discards',
        terms JSON PATH '$.terms',
        positions JSON PATH '$.positions')) given;

    SET v_gate = '';
    gates: LOOP
        CALL sqlq_next_waited_gate(v_gate);
        IF v_gate IS NULL THEN
            LEAVE gates;
        END IF;
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
    END LOOP;
END;
