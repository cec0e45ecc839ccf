-- sqlq_keep_matching(source, condition, lock, OUT job_ids): the jobs that pass every filter of a checked selection. This
-- file alone says what the filters mean.
-- MySQL: a view can't take the filters and an ordinary user can't create a function, so sqlq_write_condition makes them the
-- text of a statement. source is the text that follows FROM, up to and including a WHERE clause, and names the jobs j.
-- job_ids is a sorted JSON array.
-- Locks: if asked to, waits for the jobs.

-- sqlq_write_condition(action, selection, OUT states, OUT condition): checks a selection, and writes it as a condition on
-- the job j. Users' text enters it only as hexadecimal. states is what sqlq_reached_states gives, as far as the selection
-- allows.
DROP PROCEDURE IF EXISTS sqlq_write_condition;
CREATE PROCEDURE sqlq_write_condition(
    p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, OUT p_states VARCHAR(100) CHARSET ascii, OUT p_condition LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_headline TEXT CHARSET utf8mb4 DEFAULT 'SUBSTRING_INDEX(LEFT(j.error, 1000), CHAR(10 USING utf8mb4), 1)';
    DECLARE v_at TEXT CHARSET utf8mb4 DEFAULT 'TIMESTAMPDIFF(MICROSECOND, ''1970-01-01'', COALESCE(j.finished_at, j.started_at, j.created_at)) / 1e6';
    DECLARE v_state, v_text, v_escaped_text, v_has_text, v_names, v_name, v_wanted, v_position, v_given LONGTEXT CHARSET utf8mb4;
    DECLARE v_index INT DEFAULT 0;

    CALL sqlq_reached_states(p_action, p_states);
    CALL sqlq_check_selection(p_selection);
    SET v_state = JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.state'));
    SET p_states = IF(v_state IS NULL, p_states, IF(FIND_IN_SET(v_state, p_states), v_state, ''));
    SET v_text = JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.text'));
    SET v_escaped_text = SUBSTRING(JSON_QUOTE(v_text), 2, CHAR_LENGTH(JSON_QUOTE(v_text)) - 2);
    -- The other dialects ignore the case of A to Z alone. Lowering the bytes as latin1 does that, but confuses a few other
    -- characters, and lowering as utf8mb4 ignores every case. So text that is not ASCII must be found both ways.
    SET v_has_text = CONCAT(
        '(LOCATE(CAST(LOWER(CONVERT(x''{needle}'' USING latin1)) AS BINARY), CAST(LOWER(CONVERT(CAST({column} AS BINARY) USING latin1)) AS BINARY))',
        IF(LENGTH(v_text) = CHAR_LENGTH(v_text), '',
           ' AND LOCATE(CAST(LOWER(CONVERT(x''{needle}'' USING utf8mb4)) AS BINARY), CAST(LOWER(CONVERT({column} USING utf8mb4)) AS BINARY))'), ')');

    -- A filter that is not set makes its part null, and CONCAT_WS leaves that out.
    SET p_condition = CONCAT_WS(' AND ',
        CONCAT('j.state IN (''', REPLACE(p_states, ',', ''','''), ''')'),
        CONCAT('j.queue = x''', HEX(JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.queue'))), ''''),
        CONCAT('j.task = x''', HEX(JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.task'))), ''''),
        CONCAT('j.waits_on = x''', HEX(JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.waits_on'))), ''''),
        -- These four were checked to be JSON numbers, which read the same in SQL.
        CONCAT('j.id IN (', REPLACE(REPLACE(REPLACE(REPLACE(JSON_EXTRACT(p_selection, '$.ids'), '"', ''), '[]', '0'), '[', ''), ']', ''), ')'),
        CONCAT('j.batch_id = ', JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.batch'))),
        CONCAT(v_at, ' >= ', JSON_EXTRACT(p_selection, '$.since')),
        CONCAT(v_at, ' <= ', JSON_EXTRACT(p_selection, '$.until')),
        CONCAT('LOCATE(x''', HEX(JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.error'))), ''', CAST(', v_headline, ' AS BINARY))'),
        CONCAT('CAST(COALESCE(SUBSTRING_INDEX(LEFT(', v_headline, ', 200), '':'', 1), '''') AS BINARY) = x''',
               HEX(JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.error_class'))), ''''),
        CONCAT('(', REPLACE(CONCAT_WS(' OR ', REPLACE(v_has_text, '{column}', 'j.args'), REPLACE(v_has_text, '{column}', 'j.task'),
                                      REPLACE(v_has_text, '{column}', v_headline)), '{needle}', HEX(v_text)),
               IF(HEX(v_text) = HEX(v_escaped_text), '',
                  CONCAT(' OR ', REPLACE(REPLACE(v_has_text, '{column}', 'j.args'), '{needle}', HEX(v_escaped_text)))), ')'));

    SET v_names = JSON_KEYS(p_selection, '$.args');
    WHILE v_index < JSON_LENGTH(v_names) DO
        SET v_name = CONCAT('."', JSON_UNQUOTE(JSON_EXTRACT(v_names, CONCAT('$[', v_index, ']'))), '"'), v_index = v_index + 1;
        SET v_wanted = JSON_EXTRACT(p_selection, CONCAT('$.args', v_name));
        SET v_name = CONCAT('CONVERT(x''', HEX(v_name), ''' USING utf8mb4)');
        SET v_position = CONCAT(
            'COALESCE(JSON_UNQUOTE(JSON_EXTRACT(CONVERT(x''', HEX(COALESCE(CONCAT(JSON_EXTRACT(p_selection, '$.positions')), '{}')),
            ''' USING utf8mb4), CONCAT(''$.'', JSON_QUOTE(CONVERT(j.task USING utf8mb4)), ', v_name, '))) + 0, ',
            '(SELECT JSON_UNQUOTE(JSON_EXTRACT(positions, CONCAT(''$'', ', v_name, '))) + 0 FROM sqlq_tasks WHERE name = j.task))');
        SET v_given = CONCAT(
            'IF(JSON_TYPE(j.args) = ''ARRAY'', JSON_EXTRACT(j.args, CONCAT(''$['', ', v_position, ', '']'')), COALESCE(',
            'JSON_EXTRACT(j.args, CONCAT(''$'', ', v_name, ')), JSON_EXTRACT(j.args, CONCAT(''$."$kwargs"'', ', v_name, ')), ',
            'JSON_EXTRACT(j.args, CONCAT(''$."$args"['', ', v_position, ', '']''))))');
        SET v_given = REPLACE('IF(JSON_CONTAINS_PATH({}, ''one'', ''$."$type"''), JSON_EXTRACT({}, ''$.value''), {})', '{}', v_given);
        -- Parsing is slow, so it is kept for the arguments that have the value somewhere, or might have it escaped.
        SET p_condition = CONCAT(
            p_condition, ' AND IF(LOCATE(x''', HEX(JSON_UNQUOTE(v_wanted)), ''', CAST(j.args AS BINARY)) OR LOCATE(x''5C'', CAST(j.args AS BINARY)), ',
            'CAST(JSON_UNQUOTE(', v_given, ') AS BINARY) = x''', HEX(JSON_UNQUOTE(v_wanted)), ''' AND CAST(JSON_TYPE(', v_given,
            ') AS BINARY) NOT IN (''OBJECT'', ''ARRAY''', IF(JSON_TYPE(v_wanted) = 'STRING', '', ', ''STRING'''), '), FALSE)');
    END WHILE;
END;

DROP PROCEDURE IF EXISTS sqlq_keep_matching;
CREATE PROCEDURE sqlq_keep_matching(
    p_source LONGTEXT CHARSET utf8mb4, p_condition LONGTEXT CHARSET utf8mb4, p_lock BOOLEAN, OUT p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_allow_long_lists();
    -- Locking first and reading afterwards would not do: at REPEATABLE READ only a locking read sees the latest row.
    SET @sqlq_text = CONCAT('SELECT GROUP_CONCAT(j.id ORDER BY j.id) INTO @sqlq_text FROM ', p_source, ' AND ', p_condition,
                            IF(p_lock, CONCAT(' FOR UPDATE /*', '!80000 OF j *', '/'), ''));
    PREPARE sqlq_matching FROM @sqlq_text;
    EXECUTE sqlq_matching;
    DEALLOCATE PREPARE sqlq_matching;
    SET p_job_ids = CONCAT('[', COALESCE(@sqlq_text, ''), ']'), @sqlq_text = NULL;
END;
