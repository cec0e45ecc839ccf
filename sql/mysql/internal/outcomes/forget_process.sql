-- sqlq_forget_process(process_id, crashed, running, OUT released): the body of sqlq_deregister, which sqlq_prune shares.
-- Locks: waits for the process's row, then its jobs in id order, then the row of totals, then as sqlq_choose_rules.
DROP PROCEDURE IF EXISTS sqlq_forget_process;
CREATE PROCEDURE sqlq_forget_process(p_process_id BIGINT, p_crashed BOOLEAN, p_running LONGTEXT CHARSET utf8mb4, OUT p_released INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_job_id BIGINT;
    DECLARE v_counted, v_carries BOOLEAN;
    DECLARE v_ending VARCHAR(10) CHARSET ascii;
    DECLARE v_changed INT;
    DECLARE c_jobs CURSOR FOR
        SELECT id, COUNT(*) OVER () FROM sqlq_job_rows FORCE INDEX (to_claim)
        WHERE state = 'claimed' AND process_id = p_process_id ORDER BY id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT kind = 'worker', fingerprint IS NOT NULL INTO v_counted, v_carries
    FROM sqlq_processes WHERE id = p_process_id FOR UPDATE;
    DELETE FROM sqlq_process_queues WHERE process_id = p_process_id;
    SET p_released = 0;
    OPEN c_jobs;
    jobs: LOOP
        SET v_job_id = NULL;
        FETCH c_jobs INTO v_job_id, p_released;
        IF v_job_id IS NULL THEN
            LEAVE jobs;
        END IF;
        CALL sqlq_settle_claim(
            p_process_id, v_job_id,
            CASE WHEN NOT p_crashed OR NOT JSON_CONTAINS(p_running, CONCAT(v_job_id)) THEN 'interrupted'
                 WHEN COALESCE(JSON_LENGTH(p_running), p_released) = 1 THEN 'crashed alone' ELSE 'crashed' END,
            NULL, NULL, NULL, NULL, NULL, COALESCE(JSON_LENGTH(p_running), p_released), v_ending);
        IF v_ending IS NOT NULL THEN
            CALL sqlq_set_ending(v_ending, CONCAT('[', v_job_id, ']'), NULL, NULL, v_changed);
        END IF;
    END LOOP;
    CLOSE c_jobs;
    IF v_counted THEN
        UPDATE sqlq_processes p STRAIGHT_JOIN sqlq_samples s ON s.taken_at = 0
        SET s.finished = s.finished + p.finished, s.retried = s.retried + p.retried, s.failed = s.failed + p.failed
        WHERE p.id = p_process_id;
    END IF;
    DELETE FROM sqlq_processes WHERE id = p_process_id;
    IF v_carries THEN
        CALL sqlq_choose_rules();
    END IF;
END;
