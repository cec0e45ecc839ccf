-- CALL sqlq_add_job(task, args, options, OUT id): enqueues one job in the caller's transaction, as sqlq_enqueue does, in a
-- form that a trigger can use.
-- MySQL: an existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants. If a
-- migration is replacing a routine behind it, it waits for that.
-- Locks: as sqlq_insert_jobs.
CREATE PROCEDURE IF NOT EXISTS sqlq_add_job(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, OUT p_id BIGINT)
SQL SECURITY DEFINER BEGIN
    DECLARE v_tries INT DEFAULT 0;
    DECLARE CONTINUE HANDLER FOR 1305 BEGIN
        SET v_tries = v_tries + 1;
        IF v_tries > 100 THEN
            RESIGNAL;
        END IF;
        DO SLEEP(0.05);
    END;
    SET p_id = NULL;
    WHILE p_id IS NULL DO
        CALL sqlq_insert_jobs(p_task, p_args, NULL, p_options, p_id);
    END WHILE;
END;
