-- sqlq_lift_args_list(INOUT batches, OUT args_list): if batches is one group that ends with its "args", moves that list out
-- and leaves an empty one. Otherwise args_list is null, and batches is as it was.
-- MariaDB reads through all of a text for each JSON function and each column, so this spares large arguments several readings.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_lift_args_list;
CREATE PROCEDURE sqlq_lift_args_list(INOUT p_batches LONGTEXT CHARSET utf8mb4, OUT p_args_list LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes LONGBLOB DEFAULT p_batches;
    DECLARE v_list_at INT DEFAULT NULLIF(LOCATE(',"args":[', v_bytes), 0) + LENGTH(',"args":');
    DECLARE v_rest LONGTEXT CHARSET utf8mb4 DEFAULT CONCAT(LEFT(v_bytes, v_list_at), ']}]');
    DECLARE EXIT HANDLER FOR 3157 SET p_args_list = NULL;  -- MySQL raises this at its own limit on depth.

    -- Both parts are valid JSON only if the cuts fell on the two ends of the list.
    IF RIGHT(v_bytes, 2) = '}]' AND CASE WHEN JSON_VALID(v_rest) THEN JSON_LENGTH(v_rest) = 1 END THEN
        SET p_args_list = SUBSTRING(v_bytes, v_list_at, LENGTH(v_bytes) - v_list_at - 1);
        IF JSON_VALID(p_args_list) THEN
            SET p_batches = v_rest;
        ELSE
            SET p_args_list = NULL;
        END IF;
    END IF;
END;
