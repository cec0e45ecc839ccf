-- sqlq_pause_keys(process_id, outcomes): for each job of the process whose outcome is 'snoozed' with "pause_key", adds an
-- override of 0 that lasts as long as the snooze. It is at the job's declared rate, or else its limit, or else its task.
-- Locks: the new rows. Waits for those of the jobs whose limits discard, to mark them as held.
DROP PROCEDURE IF EXISTS sqlq_pause_keys;
CREATE PROCEDURE sqlq_pause_keys(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_kind VARCHAR(8) CHARSET ascii;
    DECLARE v_key, v_group, v_task, v_name VARBINARY(512);
    DECLARE v_wait DOUBLE;
    DECLARE v_seconds INT;
    DECLARE v_marked_id BIGINT;
    -- INSERT ... SELECT would lock the table's counter of ids, for which setters would wait.
    DECLARE c_paused CURSOR FOR
        SELECT IF(has_rate, 'rate', 'limit'), IF(has_rate, rate_key, limit_key), IF(has_rate, rate_group, limit_group), task, wait, marked_id FROM (
            SELECT r.rate_key IS NOT NULL AND NOT (t.is_overridden AND t.declared_rate_to IS NULL) AS has_rate, r.rate_key, t.rate_group,
                   COALESCE(r.limit_key, r.own_key) AS limit_key, t.limit_group, COALESCE(t.current_name, r.task) AS task, given.wait,
                   IF(t.limit_discards, r.id, NULL) AS marked_id
            FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', wait DOUBLE PATH '$.wait', pause_key VARCHAR(5) PATH '$.pause_key')) given
            STRAIGHT_JOIN sqlq_job_rules r ON r.id = given.id LEFT JOIN sqlq_tasks t ON t.name = r.task
            WHERE given.outcome = 'snoozed' AND given.pause_key IN ('true', '1') AND given.wait > 0 AND r.process_id = p_process_id
            LIMIT 10000000) paused;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_size_limit('seconds', v_seconds);
    OPEN c_paused;
    LOOP
        FETCH c_paused INTO v_kind, v_key, v_group, v_task, v_wait, v_marked_id;
        UPDATE sqlq_job_rows SET was_held = TRUE WHERE id = v_marked_id;
        SET v_name = COALESCE(IF(LOCATE(CONCAT(v_group, '/'), v_key) = 1, v_group, v_key), v_task);
        INSERT INTO sqlq_overrides (set_at, ends_at, capacity, layer, kind, name, override_key, subject, gate)
        VALUES (v_now, v_now + INTERVAL ROUND(LEAST(v_wait, v_seconds) * 1e6) MICROSECOND, 0, 2, v_kind, v_name,
                IF(v_key <> v_name, SUBSTRING(v_key, LENGTH(v_name) + 2), NULL), CONCAT(v_kind, ':', COALESCE(v_key, v_task)),
                CONCAT(v_kind, ':', COALESCE(v_key, CONCAT('pysqlq.task/', v_task))));
    END LOOP;
END;
