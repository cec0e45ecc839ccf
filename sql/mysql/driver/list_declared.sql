-- CALL sqlq_list_declared(): the rows of sqlq_declared, with fingerprint, app and task.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_declared;
CREATE PROCEDURE sqlq_list_declared()
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(fingerprint USING utf8mb4) AS fingerprint, CONVERT(app USING utf8mb4) AS app, CONVERT(task USING utf8mb4) AS task FROM sqlq_declared;
END;
