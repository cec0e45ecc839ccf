-- CALL sqlq_publish(declarations): stores a release's rules, and lets sqlq_choose_rules say which are in force.
-- Every part of the JSON object is optional:
--   tasks        the rules of each task; sqlq_read_terms describes its "terms"
--   settings     all the settings; one that is left out has its default
--   queues       the priority of each queue that has one
--   overrides    single settings, or "queues", that the application's code gives
--   app          the application's name; an override that it gave before and now leaves out goes back to its default
--   fingerprint  names the release; without one, a publish changes only what no running release declares
--   starting     true if the caller is about to register with that fingerprint
--   only_new     true to leave out the tasks that are published already
-- Locks: waits for the settings row, which orders all changes to the rules. Readers never wait for them.
DROP PROCEDURE IF EXISTS sqlq_publish;
CREATE PROCEDURE sqlq_publish(p_declarations LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_fingerprint VARBINARY(255);
    DECLARE v_app BLOB;
    DECLARE v_awaited_until DATETIME(6) DEFAULT UTC_TIMESTAMP(6) + INTERVAL 30 MINUTE;  -- Jobs that it holds up fail after 60.
    DECLARE v_order BIGINT;
    DECLARE v_remembered INT;
    DECLARE v_carried, v_given_in_code LONGTEXT CHARSET ascii;
    DECLARE v_own, v_locked, v_starting, v_only_new BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    SELECT COALESCE(fingerprint, ''), app, is_starting IN ('true', '1') IS TRUE, only_new IN ('true', '1') IS TRUE
    INTO v_fingerprint, v_app, v_starting, v_only_new
    FROM JSON_TABLE(p_declarations, '$' COLUMNS (
        fingerprint TEXT CHARSET utf8mb4 PATH '$.fingerprint', app TEXT CHARSET utf8mb4 PATH '$.app',
        is_starting VARCHAR(5) PATH '$.starting', only_new VARCHAR(5) PATH '$.only_new')) given;
    CALL sqlq_begin_change(v_own);
    SELECT COUNT(*) INTO v_locked FROM sqlq_settings WHERE id = 1 FOR UPDATE;
    CALL sqlq_refuse_unfinished_copy();
    SELECT IF(v_fingerprint = '', 0, COALESCE(MAX(IF(fingerprint = v_fingerprint, release_order, NULL)), MAX(release_order) + 1, 1))
    INTO v_order FROM sqlq_declarations;
    SELECT GROUP_CONCAT(HEX(name)) INTO v_given_in_code FROM (
        SELECT name, app, RANK() OVER (PARTITION BY name ORDER BY release_order DESC) AS age
        FROM sqlq_declarations WHERE subject = 'setting') settings
    WHERE age = 1 AND app = v_app;

    REPLACE INTO sqlq_declarations (subject, name, fingerprint, release_order, body, app, awaited_until)
    SELECT 'task', given.name, v_fingerprint, v_order, given.body, v_app, v_awaited_until
    FROM JSON_TABLE(p_declarations, '$.tasks[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$.name', body JSON PATH '$')) given
    WHERE NOT (v_only_new AND EXISTS (SELECT 1 FROM sqlq_tasks t WHERE t.name = CAST(given.name AS BINARY)));
    REPLACE INTO sqlq_declarations (subject, name, fingerprint, release_order, body, app, awaited_until)
    SELECT 'setting', name, v_fingerprint, v_order, COALESCE(in_code, in_whole, 'null'),
           IF(in_code IS NOT NULL OR NOT has_whole, v_app, NULL), v_awaited_until
    FROM (
        SELECT name, CAST(JSON_EXTRACT(p_declarations, CONCAT('$.overrides.', name)) AS BINARY) AS in_code,
               CAST(JSON_EXTRACT(p_declarations, IF(name = 'queues', '$.queues', CONCAT('$.settings.', name))) AS BINARY) AS in_whole,
               JSON_CONTAINS_PATH(p_declarations, 'one', IF(name = 'queues', '$.queues', '$.settings')) AS has_whole
        FROM JSON_TABLE('["queues", "default_queue_name", "default_priority", "max_attempts", "destroy_failed_jobs",
                          "preserve_finished_jobs", "default_concurrency_control_period"]',
                        '$[*]' COLUMNS (name VARCHAR(40) CHARSET ascii PATH '$')) names) settings
    WHERE in_code IS NOT NULL OR has_whole OR FIND_IN_SET(HEX(name), v_given_in_code);

    CALL sqlq_carried(v_carried);
    -- While nothing runs there is no deploy to protect, so the last publish decides.
    IF NOT v_starting AND v_carried = '' THEN
        UPDATE sqlq_declarations SET awaited_until = NULL WHERE fingerprint <> v_fingerprint AND awaited_until IS NOT NULL;
    END IF;
    CALL sqlq_choose_rules();
    UPDATE sqlq_declarations SET awaited_until = NULL WHERE fingerprint = '' AND awaited_until IS NOT NULL;
    CALL sqlq_size_limit('remembered releases', v_remembered);
    DELETE FROM sqlq_declarations
    WHERE release_order BETWEEN 1 AND v_order - v_remembered AND NOT in_force
      AND NOT FIND_IN_SET(CONCAT('x', HEX(fingerprint)), v_carried);
    CALL sqlq_end_change(v_own, TRUE);
END;
