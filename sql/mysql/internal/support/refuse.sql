-- sqlq_refuse(reason): raises the error that every refused call ends with.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_refuse;
CREATE PROCEDURE sqlq_refuse(p_reason LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_message VARCHAR(128) CHARSET utf8mb4 DEFAULT LEFT(CONCAT('sqlq: ', p_reason), 128);
    SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = v_message;
END;
