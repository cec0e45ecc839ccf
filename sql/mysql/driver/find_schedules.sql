-- CALL sqlq_find_schedules(names, most_due): the recurring tasks that a JSON array names, and up to most_due stored ones
-- whose next_at has come, which are those that have waited longest. A task that is both comes twice.
-- cursor_at is seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_find_schedules;
CREATE PROCEDURE sqlq_find_schedules(p_names LONGTEXT CHARSET utf8mb4, p_most_due INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now BIGINT DEFAULT TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6));
    SELECT CONVERT(s.name USING utf8mb4) AS name, CONVERT(s.schedule USING utf8mb4) AS schedule,
           CONVERT(s.task USING utf8mb4) AS task, s.args, s.options, s.catch_up,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.cursor_at) / 1e6 AS cursor_at, s.`stored`
    FROM (
        SELECT CAST(given.name AS BINARY) AS name
        FROM JSON_TABLE(p_names, '$[*]' COLUMNS (name VARCHAR(256) CHARSET utf8mb4 PATH '$')) given
        UNION ALL
        (SELECT name FROM sqlq_schedules FORCE INDEX (to_tick) WHERE `stored` = TRUE AND next_at <= v_now
           /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
         ORDER BY next_at LIMIT p_most_due)) wanted
    STRAIGHT_JOIN sqlq_schedules s FORCE INDEX (PRIMARY) ON s.name = wanted.name;
END;
