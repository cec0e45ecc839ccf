-- CALL sqlq_list_schedules(): every recurring task that the database knows, with times as seconds since 1970.
-- active: it is stored, or a registered scheduler has it configured.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_schedules;
CREATE PROCEDURE sqlq_list_schedules()
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    SELECT CONVERT(s.name USING utf8mb4) AS name, s.`stored`,
           s.`stored` OR configured.name IS NOT NULL AS active,
           CONVERT(s.schedule USING utf8mb4) AS schedule, CONVERT(s.task USING utf8mb4) AS task, s.args, s.options, s.catch_up,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.cursor_at) / 1e6 AS cursor_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.last_run_at) / 1e6 AS last_run_at, s.last_job_id,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', v_now) / 1e6 AS now
    FROM sqlq_schedules s
    LEFT JOIN (
        SELECT DISTINCT known.name FROM sqlq_processes p
        JOIN JSON_TABLE(p.schedules, '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) listed
        STRAIGHT_JOIN sqlq_schedules known FORCE INDEX (PRIMARY) ON known.name = CAST(listed.name AS BINARY)
    ) configured ON configured.name = s.name
    ORDER BY s.name;
END;
