-- CALL sqlq_list_groups(): a row for each gate at which a whole limit or rate can be overridden, with whether it
-- is divided by a key. A key that only a job has named is not among them.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_groups;
CREATE PROCEDURE sqlq_list_groups()
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(g.gate USING utf8mb4) AS gate, MAX(g.has_key) AS has_key FROM sqlq_task_groups g GROUP BY g.gate;
END;
