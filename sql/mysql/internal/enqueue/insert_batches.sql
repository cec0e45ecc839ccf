-- sqlq_insert_batches(batches, OUT ids): the body of sqlq_enqueue_all.
-- Locks: as sqlq_insert_group.

-- sqlq_lift_args_list(INOUT batches, OUT args_list): if batches is one group that ends with its "args", moves that list out
-- and leaves an empty one. Otherwise args_list is null, and batches is as it was.
-- MariaDB reads through all of a text for each JSON function and each column, so this spares large arguments several readings.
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

DROP PROCEDURE IF EXISTS sqlq_insert_batches;
CREATE PROCEDURE sqlq_insert_batches(p_batches LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_shape VARCHAR(100) DEFAULT 'batches must be a JSON array of objects with "task", "args" and optional "options"';
    DECLARE v_task, v_options, v_args_list, v_lifted_list, v_jobs, v_added, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_own, v_fits, v_done BOOLEAN;
    DECLARE c_groups CURSOR FOR
        SELECT given.task, given.options, given.args_list, given.jobs,
               JSON_LENGTH(given.job_group) = 2 + given.has_options
        FROM JSON_TABLE(p_batches, '$[*]' COLUMNS (
            job_group JSON PATH '$', task JSON PATH '$.task', options JSON PATH '$.options',
            has_options INT EXISTS PATH '$.options', args_list JSON PATH '$.args', jobs JSON PATH '$.jobs')) given;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_lift_args_list(p_batches, v_lifted_list);
    IF (JSON_VALID(p_batches) AND LEFT(p_batches, 1) = '[') IS NOT TRUE THEN
        IF CASE WHEN JSON_VALID(p_batches) THEN JSON_TYPE(p_batches) <> 'ARRAY' ELSE TRUE END THEN
            CALL sqlq_refuse(v_shape);
        END IF;
    END IF;
    CALL sqlq_begin(v_own);
    OPEN c_groups;
    each_group: LOOP
        BEGIN
            DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
            FETCH c_groups INTO v_task, v_options, v_args_list, v_jobs, v_fits;
        END;
        IF v_done THEN
            LEAVE each_group;
        ELSEIF (v_fits AND LEFT(v_task, 1) = '"' AND LEFT(COALESCE(v_args_list, v_jobs), 1) = '[') IS NOT TRUE THEN
            CALL sqlq_refuse(v_shape);
        END IF;
        CALL sqlq_insert_group(JSON_UNQUOTE(v_task), NULL, COALESCE(v_lifted_list, v_args_list), v_jobs, v_options, v_added);
        SET v_ids = NULLIF(CONCAT_WS(',', v_ids, v_added), '');
    END LOOP;
    CLOSE c_groups;
    CALL sqlq_end(v_own, TRUE);
    SET p_ids = CONCAT('[', COALESCE(v_ids, ''), ']');
END;
