-- CALL sqlq_signal(job_id, name, payload): sends a signal to a job, in the caller's transaction. The payload is any JSON
-- value, and SQL's NULL stands for JSON's. Only the first signal of a name counts.
-- One for a job that has finished or is gone is dropped. A job that has failed or was cancelled keeps it for a retry.
-- Locks: the new rows.
-- An existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants.
-- If a migration is replacing a routine behind it, it waits for that.
CREATE PROCEDURE IF NOT EXISTS sqlq_signal(p_job_id BIGINT, p_name LONGTEXT CHARSET utf8mb4, p_payload LONGTEXT CHARSET utf8mb4)
SQL SECURITY DEFINER BEGIN
    DECLARE v_tries INT DEFAULT 0;
    DECLARE v_is_done BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR 1305 BEGIN
        SET v_tries = v_tries + 1, v_is_done = FALSE;
        IF v_tries > 100 THEN
            RESIGNAL;
        END IF;
        DO SLEEP(0.05);
    END;
    WHILE NOT v_is_done DO
        SET v_is_done = TRUE;
        CALL sqlq_add_signal(p_job_id, p_name, p_payload);
    END WHILE;
END;
