-- CALL sqlq_register(process_id, details): records a process under an id of its own choosing. Safe to repeat.
-- details: kind, hostname, pid, pid_scope, supervisor_id, threads, queues, min_priority, max_priority,
-- heartbeat_interval, alive_threshold, schedules, fingerprint, suspects, transactional, workflows; all optional.
-- Kind 'inline' is a worker inside a test's transaction. fingerprint names the published release that the process
-- carries. suspects is 'only' for a spare, and 'never' for a worker that leaves suspects to spares.
-- transactional is an array of the tasks whose jobs may call sqlq_complete.
-- workflows is true if the worker can replay stored errors, joins and receive_any. No other is given a job that has one.
-- The child of a supervisor that is draining starts out drained.
-- Locks: the new rows, and shares its supervisor's. Then for a supervisor or with a fingerprint, as sqlq_choose_rules.

-- sqlq_note_cluster(): gives sqlq_writer its row if the server is in a Galera cluster, and otherwise takes it away.
DROP PROCEDURE IF EXISTS sqlq_note_cluster;
CREATE PROCEDURE sqlq_note_cluster()
SQL SECURITY INVOKER BEGIN
    DECLARE v_has_row BOOLEAN;

    SET @sqlq_is_cluster = FALSE;
    BEGIN
        DECLARE EXIT HANDLER FOR 1193 BEGIN END;  -- A server that was built without Galera lacks the variable.
        PREPARE sqlq_ask FROM 'SET @sqlq_is_cluster = @@global.wsrep_on';
        EXECUTE sqlq_ask;
        DEALLOCATE PREPARE sqlq_ask;
    END;
    SELECT COUNT(*) INTO v_has_row FROM sqlq_writer;
    IF @sqlq_is_cluster AND NOT v_has_row THEN
        INSERT IGNORE INTO sqlq_writer (id, node, renewed_at) VALUES (1, CONCAT(@@hostname, ':', @@port), UTC_TIMESTAMP(6));
    ELSEIF v_has_row AND NOT @sqlq_is_cluster THEN
        DELETE FROM sqlq_writer WHERE id = 1;
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_register;
CREATE PROCEDURE sqlq_register(p_process_id BIGINT, p_details LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_queues LONGTEXT CHARSET utf8mb4 DEFAULT COALESCE(JSON_EXTRACT(p_details, '$.queues'), '["*"]');
    DECLARE v_supervisor_id BIGINT;
    DECLARE v_own, v_known, v_works, v_carries, v_is_draining BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    IF JSON_TYPE(v_queues) <> 'ARRAY' THEN
        CALL sqlq_refuse('"queues" must be a JSON array of names');
    ELSEIF JSON_TYPE(JSON_EXTRACT(p_details, '$.transactional')) <> 'ARRAY' THEN
        CALL sqlq_refuse('"transactional" must be a JSON array of names');
    END IF;
    IF NOT JSON_UNQUOTE(JSON_EXTRACT(p_details, '$.kind')) <=> 'inline' THEN
        CALL sqlq_note_cluster();
    END IF;
    CALL sqlq_begin_change(v_own);
    SELECT COUNT(*) INTO v_known FROM sqlq_processes WHERE id = p_process_id;
    IF NOT v_known THEN
        INSERT INTO sqlq_processes (
            id, kind, hostname, pid, pid_scope, supervisor_id, threads, schedules, min_priority, max_priority,
            heartbeat_interval, alive_threshold, started_at, heartbeat_at, steady_since, fingerprint, suspects, transactional, workflows)
        SELECT p_process_id, COALESCE(kind, 'worker'), hostname, pid, pid_scope, supervisor_id, threads,
               JSON_EXTRACT(p_details, '$.schedules'), COALESCE(min_priority, -2147483648), COALESCE(max_priority, 2147483647),
               COALESCE(heartbeat_interval, 60), COALESCE(alive_threshold, 300), v_now, v_now, v_now,
               -- A supervisor that names no release carries whatever is published without a fingerprint.
               COALESCE(fingerprint, IF(kind = 'supervisor', '', NULL)), suspects, (
                   SELECT GROUP_CONCAT(HEX(name))
                   FROM JSON_TABLE(p_details, '$.transactional[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) listed),
               JSON_CONTAINS(p_details, 'true', '$.workflows') IS TRUE
        FROM JSON_TABLE(COALESCE(p_details, '{}'), '$' COLUMNS (
            kind TEXT CHARSET utf8mb4 PATH '$.kind',
            hostname TEXT CHARSET utf8mb4 PATH '$.hostname',
            pid INT PATH '$.pid',
            pid_scope TEXT CHARSET utf8mb4 PATH '$.pid_scope',
            supervisor_id BIGINT PATH '$.supervisor_id',
            threads INT PATH '$.threads',
            min_priority INT PATH '$.min_priority',
            max_priority INT PATH '$.max_priority',
            heartbeat_interval DOUBLE PATH '$.heartbeat_interval',
            alive_threshold DOUBLE PATH '$.alive_threshold',
            fingerprint TEXT CHARSET utf8mb4 PATH '$.fingerprint',
            suspects TEXT CHARSET utf8mb4 PATH '$.suspects')) given;
        SELECT kind IN ('worker', 'inline'), fingerprint IS NOT NULL, supervisor_id INTO v_works, v_carries, v_supervisor_id
        FROM sqlq_processes WHERE id = p_process_id;
    END IF;
    IF v_works THEN
        INSERT INTO sqlq_process_queues (process_id, position, pattern, first_name, last_name)
        SELECT p_process_id, position, name,
               IF(RIGHT(name, 1) = '*', LEFT(name, LENGTH(name) - 1), name),
               -- No byte of UTF-8 is above FF, so this is past every name with the prefix.
               IF(RIGHT(name, 1) = '*', CONCAT(LEFT(name, LENGTH(name) - 1), x'FF'), name)
        FROM (
            SELECT position, CAST(pattern AS BINARY) AS name
            FROM JSON_TABLE(v_queues, '$[*]' COLUMNS (position FOR ORDINALITY, pattern TEXT CHARSET utf8mb4 PATH '$')) given
        ) patterns;
    END IF;
    -- With the lock, a drain that is just beginning has either ended, or will see the new row.
    SELECT MAX(is_draining) INTO v_is_draining FROM sqlq_processes WHERE id = v_supervisor_id LOCK IN SHARE MODE;
    IF v_is_draining THEN
        CALL sqlq_drain(p_process_id);
    END IF;
    CALL sqlq_refuse_unfinished_copy();  -- A copy that is just beginning has either seen the new row, or held it up.
    IF v_carries THEN
        CALL sqlq_choose_rules();
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
END;
