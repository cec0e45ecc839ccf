-- sqlq_insert_batches(batches, OUT ids): the body of sqlq_enqueue_all.
-- Locks: as sqlq_insert_jobs.
DROP PROCEDURE IF EXISTS sqlq_insert_batches;
CREATE PROCEDURE sqlq_insert_batches(p_batches LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_shape VARCHAR(100) DEFAULT 'batches must be a JSON array of objects with "task", "args" and optional "options"';
    DECLARE v_group, v_task, v_options, v_args_list, v_one_job, v_added, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_left, v_jobs_left INT;
    DECLARE v_own, v_keys_differ BOOLEAN;
    DECLARE c_groups CURSOR FOR
        SELECT given.job_group FROM JSON_TABLE(p_batches, '$[*]' COLUMNS (job_group JSON PATH '$')) given;
    DECLARE c_jobs CURSOR FOR
        SELECT JSON_ARRAY(given.args) FROM JSON_TABLE(v_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    IF CASE WHEN JSON_VALID(p_batches) THEN JSON_TYPE(p_batches) <> 'ARRAY' ELSE TRUE END THEN
        CALL sqlq_refuse(v_shape);
    END IF;
    CALL sqlq_begin(v_own);
    SET v_left = JSON_LENGTH(p_batches);
    OPEN c_groups;
    WHILE v_left > 0 DO
        FETCH c_groups INTO v_group;
        SET v_args_list = JSON_EXTRACT(v_group, '$.args'), v_left = v_left - 1;
        IF (JSON_TYPE(JSON_EXTRACT(v_group, '$.task')) = 'STRING' AND JSON_TYPE(v_args_list) = 'ARRAY'
                AND JSON_LENGTH(v_group) = 2 + JSON_CONTAINS_PATH(v_group, 'one', '$.options')) IS NOT TRUE THEN
            CALL sqlq_refuse(v_shape);
        END IF;
        SET v_task = JSON_UNQUOTE(JSON_EXTRACT(v_group, '$.task')), v_options = JSON_EXTRACT(v_group, '$.options'),
            v_jobs_left = JSON_LENGTH(v_args_list), v_keys_differ = FALSE;
        IF v_jobs_left > 1 THEN
            SELECT COUNT(unique_argument) INTO v_keys_differ FROM sqlq_tasks WHERE name = CAST(v_task AS BINARY);
        END IF;
        IF v_keys_differ THEN
            CALL sqlq_check_args_list(v_args_list);
            OPEN c_jobs;
            WHILE v_jobs_left > 0 DO
                FETCH c_jobs INTO v_one_job;
                CALL sqlq_insert_jobs(v_task, NULL, v_one_job, v_options, v_added);
                SET v_ids = CONCAT_WS(',', v_ids, v_added), v_jobs_left = v_jobs_left - 1;
            END WHILE;
            CLOSE c_jobs;
        ELSE
            CALL sqlq_insert_jobs(v_task, NULL, v_args_list, v_options, v_added);
            SET v_ids = CONCAT_WS(',', v_ids, v_added);
        END IF;
        SET v_ids = NULLIF(v_ids, '');
    END WHILE;
    CLOSE c_groups;
    CALL sqlq_end(v_own, TRUE);
    SET p_ids = CONCAT('[', COALESCE(v_ids, ''), ']');
END;
