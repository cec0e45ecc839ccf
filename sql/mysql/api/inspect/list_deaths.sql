-- CALL sqlq_list_deaths(): the last 100 processes that crashed or were given up for dead in the last day, newest first. A row has
-- process_id, kind, hostname, pid, released (its jobs), and heartbeat_at and noticed_at as seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_deaths;
CREATE PROCEDURE sqlq_list_deaths()
SQL SECURITY INVOKER BEGIN
    SELECT process_id, kind, hostname, pid, released, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', d.heartbeat_at) / 1e6 AS heartbeat_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', d.noticed_at) / 1e6 AS noticed_at
    FROM sqlq_deaths d WHERE d.noticed_at > UTC_TIMESTAMP(6) - INTERVAL 1 DAY ORDER BY id DESC LIMIT 100;
END;
