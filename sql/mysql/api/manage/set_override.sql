-- CALL sqlq_set_override(kind, name, key, capacity, per, duration): sets a limit, a rate or a throttle at run time, in the caller's
-- transaction. kind is 'limit' or 'rate', with the name of a published task or group and perhaps one of its keys, or 'throttle',
-- with that of a queue. per is a rate's window, by default the one that it has. After duration seconds, what lay under the override
-- returns. A null capacity unsets it. A limit of 0 on a task's name stops that task alone.
-- It takes effect with the next call of sqlq_work, sqlq_dispatch or sqlq_follow_up.
-- Locks: the new row.
DROP PROCEDURE IF EXISTS sqlq_add_override;
CREATE PROCEDURE sqlq_add_override(
    p_kind LONGTEXT CHARSET utf8mb4, p_name LONGBLOB, p_key LONGBLOB, p_capacity INT, p_per DOUBLE, p_duration DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_kind LONGBLOB DEFAULT p_kind;
    DECLARE v_name, v_task_gate, v_gate, v_subject LONGBLOB;
    DECLARE v_name_bytes, v_key_bytes, v_seconds INT;
    DECLARE v_own, v_has_key, v_is_set BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('name bytes', v_name_bytes);
    CALL sqlq_size_limit('key bytes', v_key_bytes);
    CALL sqlq_size_limit('seconds', v_seconds);
    IF (v_kind IN ('limit', 'rate', 'throttle') AND LENGTH(p_name) BETWEEN 1 AND v_name_bytes) IS NOT TRUE THEN
        CALL sqlq_refuse(CONCAT('an override needs the kind limit, rate or throttle, and a name of 1 to ', v_name_bytes, ' bytes'));
    ELSEIF p_capacity < 0 THEN
        CALL sqlq_refuse('an override''s capacity must be a whole number from 0');
    ELSEIF p_per NOT BETWEEN 0.001 AND v_seconds OR p_duration NOT BETWEEN 0.001 AND v_seconds THEN
        CALL sqlq_refuse(CONCAT('per and duration must be from 0.001 to ', v_seconds, ' seconds'));
    ELSEIF (p_per IS NOT NULL AND v_kind <> 'rate') OR (p_key IS NOT NULL AND v_kind = 'throttle')
            OR (p_capacity IS NULL AND COALESCE(p_per, p_duration) IS NOT NULL) THEN
        CALL sqlq_refuse('only a rate has a per, a throttle has no key, and unsetting takes neither per nor duration');
    END IF;
    CALL sqlq_begin(v_own);
    CALL sqlq_refuse_unfinished_copy();

    -- At SERIALIZABLE these reads take locks. With the settings among them, sqlq_apply_overrides then stays away, and does not wait.
    SELECT MAX(g.current_name), MAX(g.task_gate), MAX(g.gate) INTO v_name, v_task_gate, v_gate
    FROM sqlq_settings s LEFT JOIN sqlq_task_groups g ON g.kind = v_kind AND g.name = p_name;
    -- A task goes before a group of the same name.
    SELECT MAX(gate), MAX(has_key) INTO v_gate, v_has_key FROM sqlq_task_groups
    WHERE gate = COALESCE(v_gate, CONCAT(v_kind, ':', p_name)) AND (is_declared OR v_name IS NOT NULL);
    SET v_name = COALESCE(v_name, p_name), v_subject = CONCAT(v_kind, ':', CONCAT_WS('/', v_name, p_key));
    -- A worker that pauses a key would wait for the locks of this read.
    IF p_capacity IS NULL AND (v_own OR /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ <> 'SERIALIZABLE') THEN
        SELECT COUNT(*) > 0 INTO v_is_set FROM sqlq_live_overrides WHERE subject = v_subject;
    END IF;
    IF v_kind = 'throttle' OR v_is_set THEN
        DO 0;  -- What has been set can be unset, even if its group or its key is no longer declared.
    ELSEIF v_gate IS NULL THEN
        CALL sqlq_refuse('no published task has this name, and no group of this kind');
    ELSEIF p_key IS NOT NULL AND NOT v_has_key THEN
        CALL sqlq_refuse('a key is given, but none is declared for this limit or rate');
    ELSEIF LENGTH(v_gate) + LENGTH(p_key) - LENGTH(v_kind) > v_key_bytes THEN
        CALL sqlq_refuse(CONCAT('a group and its key must have at most ', v_key_bytes, ' bytes'));
    END IF;
    INSERT INTO sqlq_overrides (set_at, ends_at, per, capacity, layer, kind, name, override_key, subject, gate)
    VALUES (v_now, v_now + INTERVAL ROUND(p_duration * 1e6) MICROSECOND, p_per, p_capacity, p_duration IS NOT NULL, p_kind, v_name, p_key, v_subject,
            CASE WHEN v_kind = 'throttle' THEN CONCAT('limit:pysqlq.queue/', p_name)
                 WHEN v_kind = 'limit' AND p_key IS NULL AND v_task_gate IS NOT NULL AND p_capacity = 0 THEN v_task_gate
                 WHEN v_gate IS NULL THEN v_subject ELSE CONCAT_WS('/', v_gate, p_key) END);
    SET v_callers_id = LAST_INSERT_ID(v_callers_id);
    CALL sqlq_end(v_own, TRUE);
END;

-- An existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants.
CREATE PROCEDURE IF NOT EXISTS sqlq_set_override(
    p_kind LONGTEXT CHARSET utf8mb4, p_name LONGTEXT CHARSET utf8mb4, p_key LONGTEXT CHARSET utf8mb4, p_capacity INT, p_per DOUBLE, p_duration DOUBLE)
SQL SECURITY DEFINER BEGIN
    CALL sqlq_add_override(p_kind, p_name, p_key, p_capacity, p_per, p_duration);
END;
