-- CALL sqlq_list_gates(gate): that gate or, given null, the 100 with the most waiters. Each row has the number of
-- waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_gates;
CREATE PROCEDURE sqlq_list_gates(p_gate TEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(w.waits_on USING utf8mb4) AS gate, w.waiters,
           (SELECT COUNT(s.job_id) FROM sqlq_slots s WHERE s.gate = w.waits_on) AS used,
           (SELECT CONCAT('[', COALESCE(GROUP_CONCAT(s.job_id ORDER BY s.job_id), ''), ']')
            FROM (SELECT gate, job_id, ROW_NUMBER() OVER (PARTITION BY gate ORDER BY job_id) AS position
                  FROM sqlq_slots WHERE job_id IS NOT NULL) s
            WHERE s.gate = w.waits_on AND s.position <= 40) AS holders
    FROM (
        SELECT waits_on, COUNT(*) AS waiters FROM sqlq_job_rows FORCE INDEX (to_promote)
        WHERE waits_on > 'empty worker' AND (p_gate IS NULL OR waits_on = CAST(p_gate AS BINARY))
        GROUP BY waits_on ORDER BY waiters DESC, waits_on LIMIT 100) w
    ORDER BY w.waiters DESC, w.waits_on;
END;
