-- sqlq_choose_rules(): for each task and each setting, puts in force the declaration of the newest release that
-- counts. A release counts while a registered process carries its fingerprint, or while it is awaited, as it is between
-- a deploy's migrate and its first supervisor. Where no such release declares something, it stays as it is.
-- Locks: waits for the settings row, then as sqlq_store_rules.

-- sqlq_carried(OUT fingerprints): the fingerprints that registered processes carry, as a list in hex. Each starts with x,
-- since one may be empty. They are read apart from any change, which could lock the processes' rows.
-- sqlq_publish calls it too.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_carried;
CREATE PROCEDURE sqlq_carried(OUT p_fingerprints LONGTEXT CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(GROUP_CONCAT(DISTINCT CONCAT('x', HEX(fingerprint))), '') INTO p_fingerprints FROM sqlq_processes;
END;

DROP PROCEDURE IF EXISTS sqlq_choose_rules;
CREATE PROCEDURE sqlq_choose_rules()
SQL SECURITY INVOKER BEGIN
    DECLARE v_longest_list BIGINT UNSIGNED DEFAULT @@group_concat_max_len;
    DECLARE v_carried, v_chosen, v_processes LONGTEXT CHARSET ascii;
    DECLARE v_current, v_tasks, v_settings, v_queues LONGTEXT CHARSET utf8mb4;

    SELECT JSON_OBJECT(
               'default_queue_name', CONVERT(default_queue_name USING utf8mb4), 'default_priority', default_priority,
               'max_attempts', max_attempts, 'destroy_failed_jobs', destroy_failed_jobs,
               'preserve_finished_jobs', preserve_finished_jobs,
               'default_concurrency_control_period', default_concurrency_control_period)
    INTO v_current FROM sqlq_settings WHERE id = 1 FOR UPDATE;
    CALL sqlq_carried(v_carried);
    -- A rule is awaited no longer once some process carries it, under whichever fingerprint.
    UPDATE sqlq_declarations d
    LEFT JOIN sqlq_declarations same ON same.subject = d.subject AND same.name = d.name AND same.body = d.body
                                        AND FIND_IN_SET(CONCAT('x', HEX(same.fingerprint)), v_carried)
    SET d.awaited_until = NULL
    WHERE d.awaited_until IS NOT NULL AND (d.awaited_until < UTC_TIMESTAMP(6) OR same.name IS NOT NULL);

    SET SESSION group_concat_max_len = 67108864;  -- All the tasks' rules must fit in one list.
    SELECT GROUP_CONCAT('["', HEX(subject), '","', HEX(name), '","', HEX(fingerprint), '"]'),
           GROUP_CONCAT(IF(subject = 'task', body, NULL)),
           GROUP_CONCAT(IF(subject = 'setting', CONCAT('"', CONVERT(name USING utf8mb4), '":', body), NULL)),
           MAX(IF(subject = 'setting' AND name = 'queues', IF(body = 'null', '[]', body), NULL))
    INTO v_chosen, v_tasks, v_settings, v_queues
    FROM (
        SELECT d.*, RANK() OVER (PARTITION BY subject, name ORDER BY release_order DESC) AS age FROM sqlq_declarations d
        WHERE awaited_until IS NOT NULL OR FIND_IN_SET(CONCAT('x', HEX(fingerprint)), v_carried)) counting
    WHERE age = 1 AND NOT in_force;
    SELECT GROUP_CONCAT(id) INTO v_processes FROM sqlq_processes;
    SET SESSION group_concat_max_len = v_longest_list;

    IF v_chosen IS NOT NULL THEN
        UPDATE JSON_TABLE(CONCAT('[', v_chosen, ']'), '$[*]' COLUMNS (
            subject VARCHAR(20) CHARSET ascii PATH '$[0]', name VARCHAR(510) CHARSET ascii PATH '$[1]',
            fingerprint VARCHAR(510) CHARSET ascii PATH '$[2]')) chosen
        STRAIGHT_JOIN sqlq_declarations d ON d.subject = UNHEX(chosen.subject) AND d.name = UNHEX(chosen.name)
        SET d.in_force = d.fingerprint = UNHEX(chosen.fingerprint);
        IF v_settings IS NOT NULL THEN  -- MariaDB's JSON_MERGE_PATCH loses values that lie beside nulls.
            SELECT CONCAT('{', COALESCE(GROUP_CONCAT('"', name, '":', NULLIF(CAST(COALESCE(
                       JSON_EXTRACT(CONCAT('{', v_settings, '}'), CONCAT('$.', name)),
                       JSON_EXTRACT(v_current, CONCAT('$.', name))) AS BINARY), 'null')), ''), '}')
            INTO v_settings FROM JSON_TABLE(JSON_KEYS(v_current), '$[*]' COLUMNS (name VARCHAR(40) CHARSET ascii PATH '$')) names;
        END IF;
        CALL sqlq_store_rules(CONCAT('{', CONCAT_WS(',',
            CONCAT('"tasks":[', v_tasks, ']'), CONCAT('"queues":', v_queues), CONCAT('"settings":', v_settings)), '}'));
        -- A worker that could not follow a task's last rules may be able to follow these.
        DELETE u FROM sqlq_unknown_tasks u
        STRAIGHT_JOIN JSON_TABLE(CONCAT('[', v_tasks, ']'), '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$.name')) changed
        ON u.task = CAST(changed.name AS BINARY);
    END IF;
    DELETE FROM sqlq_unknown_tasks WHERE FIND_IN_SET(process_id, v_processes) IS NOT TRUE;
END;
