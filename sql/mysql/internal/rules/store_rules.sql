-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Overrides go on lying over them, and one that was set by a task's name follows that task to a new name or group.
-- Where a rate's window gets shorter, the places in use there last for one new window at most.
-- Locks: waits for the settings row, and then the rows written, which readers never wait for.
-- Then as sqlq_shorten_windows.

-- Gives each override that was set by a task's name the name and the gate that the task has now.
DROP PROCEDURE IF EXISTS sqlq_move_overrides;
CREATE PROCEDURE sqlq_move_overrides()
SQL SECURITY INVOKER BEGIN
    DECLARE v_id BIGINT;
    DECLARE v_name, v_old_gate, v_gate VARBINARY(780);
    DECLARE c_moved CURSOR FOR
        SELECT id, new_name, old_gate, gate FROM (
            SELECT o.id, o.name, g.current_name AS new_name, o.gate AS old_gate,
                   IF(o.gate LIKE 'limit:pysqlq.task/%', g.task_gate, CONCAT_WS('/', g.gate, o.override_key)) AS gate
            FROM sqlq_overrides o JOIN sqlq_task_groups g ON g.kind = CAST(o.kind AS BINARY) AND g.name = o.name WHERE o.layer < 2) m
        WHERE (name <> new_name OR old_gate <> gate) AND LENGTH(gate) <= 520;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;

    OPEN c_moved;
    LOOP
        FETCH c_moved INTO v_id, v_name, v_old_gate, v_gate;
        UPDATE sqlq_overrides
        SET name = v_name, subject = CONCAT(CAST(kind AS BINARY), ':', CONCAT_WS('/', v_name, override_key)), gate = v_gate, due_at = '1970-01-01'
        WHERE id = v_id;
        CALL sqlq_choose_capacity(v_old_gate);
        CALL sqlq_choose_capacity(v_gate);
    END LOOP;
END;

DROP PROCEDURE IF EXISTS sqlq_store_rules;
CREATE PROCEDURE sqlq_store_rules(p_declarations LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_gate VARBINARY(520);
    DECLARE v_locked, v_is_prefix BOOLEAN;
    DECLARE v_window DOUBLE;
    DECLARE c_shortened CURSOR FOR
        SELECT CONCAT('rate:', COALESCE(t.rate_key, CONCAT(COALESCE(t.rate_group, CAST(given.rate_group AS BINARY), t.name), '/'))),
               t.rate_key IS NULL, given.rate_per
        FROM JSON_TABLE(p_declarations, '$.tasks[*]' COLUMNS (
            name VARCHAR(255) CHARSET utf8mb4 PATH '$.name', rate_per DOUBLE PATH '$.rate_per',
            rate_group VARCHAR(255) CHARSET utf8mb4 PATH '$.rate_group')) given
        STRAIGHT_JOIN sqlq_tasks t ON t.name = CAST(given.name AS BINARY) WHERE given.rate_per < t.rate_per
          AND (SELECT per FROM sqlq_capacities WHERE gate = CONCAT('rate:', COALESCE(t.rate_key, t.rate_group, t.name))) IS NULL;

    SELECT COUNT(*) INTO v_locked FROM sqlq_settings WHERE id = 1 FOR UPDATE;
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
        LOOP
            FETCH c_shortened INTO v_gate, v_is_prefix, v_window;
            CALL sqlq_shorten_windows(v_gate, v_is_prefix, v_window);
        END LOOP;
    END;
    REPLACE INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions, current_name)
    SELECT name, queue, priority, wait, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(run_at * 1e6) MICROSECOND,
           unique_key, max_attempts, destroy_failed_jobs IN ('true', '1'), rerun_interrupted IN ('true', '1'),
           wants_reports IN ('true', '1'), limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
           key_rule, unique_argument, unique_position,
           limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position,
           limit_discards IN ('true', '1'), IF(LEFT(terms, 1) = '{', CONCAT(terms), NULL), CONCAT(positions), current_name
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
        positions JSON PATH '$.positions',
        current_name TEXT CHARSET utf8mb4 PATH '$.current_name')) given;
    CALL sqlq_move_overrides();
    CALL sqlq_override_tasks();
END;
