-- CALL sqlq_complete(process_id, job_id, result): makes the job's success part of the caller's transaction. If that commits,
-- the job finishes with this result, a text of JSON or null, whatever outcome its worker gives. While it is open, the job
-- neither ends nor runs again. The process must have named the task as transactional when it registered.
-- It is refused unless the process holds the job and nobody has completed it. After a refusal, what the transaction has
-- written can't be committed.
-- MySQL: a refusal rolls the transaction back.
-- Locks: the claim's token, which workers only ever try.
-- An existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants.
-- If a migration is replacing a routine behind it, it waits for that.
CREATE PROCEDURE IF NOT EXISTS sqlq_complete(p_process_id BIGINT, p_job_id BIGINT, p_result LONGTEXT CHARSET utf8mb4)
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
        CALL sqlq_use_token(p_process_id, p_job_id, p_result);
    END WHILE;
END;
