-- CALL sqlq_list_gates(gate): that gate or, given null, up to 100 in use, those with the most waiters first. Each row
-- has the number of waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_gates;
CREATE PROCEDURE sqlq_list_gates(p_gate TEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_first VARBINARY(520) DEFAULT COALESCE(p_gate, '');
    DECLARE v_last VARBINARY(520) DEFAULT COALESCE(CAST(p_gate AS BINARY), x'FF');
    SELECT CONVERT(name USING utf8mb4) AS gate, MAX(waiting) AS waiters, CAST(MAX(taken) AS SIGNED) AS used,
           CONCAT('[', COALESCE(MAX(holding), ''), ']') AS holders
    FROM (
        SELECT line.waits_on AS name, line.waiting, 0 AS taken, NULL AS holding FROM (
            SELECT waits_on, COUNT(*) AS waiting, MIN(id) AS first_id FROM sqlq_job_rows FORCE INDEX (to_promote)
            WHERE waits_on BETWEEN v_first AND v_last GROUP BY waits_on) line
        STRAIGHT_JOIN sqlq_job_rows j ON j.id = line.first_id WHERE j.wait_kind IN ('limit', 'rate')
        UNION ALL
        SELECT gate, 0, SUM(places), GROUP_CONCAT(DISTINCT IF(position <= 40 AND places > 0, job_id, NULL) ORDER BY job_id) FROM (
            SELECT gate, job_id, places, ROW_NUMBER() OVER (PARTITION BY gate ORDER BY job_id) AS position FROM sqlq_slots
            WHERE gate BETWEEN v_first AND v_last AND job_id > 0) numbered
        GROUP BY gate) parts
    GROUP BY name ORDER BY waiters DESC, name LIMIT 100;
END;
