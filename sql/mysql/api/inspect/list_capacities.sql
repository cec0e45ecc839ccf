-- CALL sqlq_list_capacities(gates): for each gate in a JSON array of names, its capacity and, for a rate, the seconds of its window.
-- The rule is that of a job which waits there or holds a place, so both are null if no such job is kept.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_capacities;
CREATE PROCEDURE sqlq_list_capacities(p_gates LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT example.name AS gate,
           IF(example.name LIKE 'rate:%', COALESCE(c.capacity, t.rate_to),
              (SELECT MIN(g.capacity) FROM sqlq_job_gates g WHERE g.id = j.id AND g.gate = CAST(example.name AS BINARY))) AS capacity,
           IF(example.name LIKE 'rate:%', COALESCE(c.per, t.rate_per), NULL) AS per
    FROM (SELECT name, COALESCE((SELECT id FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = CAST(given.name AS BINARY) LIMIT 1),
                                (SELECT MAX(job_id) FROM sqlq_slots WHERE gate = CAST(given.name AS BINARY))) AS id
          FROM JSON_TABLE(p_gates, '$[*]' COLUMNS (name VARCHAR(520) CHARSET utf8mb4 PATH '$')) given LIMIT 10000) example
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = example.id LEFT JOIN sqlq_tasks t ON t.name = j.task
    LEFT JOIN sqlq_capacities c ON c.gate = CAST(example.name AS BINARY);
END;
