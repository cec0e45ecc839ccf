-- CALL sqlq_deregister(process_id, crashed, running): forgets a process whose jobs no longer run, and returns those jobs to
-- their queues, charged no attempt. With crashed, those in the JSON array running (null: all) are charged a crash, and the
-- death is noted. It is safe to repeat.
-- Returns one row: released, the number of jobs.
-- Locks: waits for the process's row, then its jobs in id order, then as sqlq_choose_rules.

-- The body of sqlq_deregister, which other operations share.
DROP PROCEDURE IF EXISTS sqlq_forget_process;
CREATE PROCEDURE sqlq_forget_process(p_process_id BIGINT, p_crashed BOOLEAN, p_running LONGTEXT CHARSET utf8mb4, OUT p_released INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_held, v_carries BOOLEAN;
    DECLARE v_company, v_completed INT DEFAULT 0;
    DECLARE v_ids, v_outcomes, v_cursors LONGTEXT CHARSET utf8mb4;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_allow_long_lists();
    SELECT fingerprint IS NOT NULL, fair_cursors INTO v_carries, v_cursors
    FROM sqlq_processes WHERE id = p_process_id FOR UPDATE;
    DELETE FROM sqlq_process_queues WHERE process_id = p_process_id;
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO p_released, v_ids
    FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'claimed' AND process_id = p_process_id;
    IF p_released > 0 THEN
        SET v_company = COALESCE(JSON_LENGTH(p_running), p_released);
        SELECT CONCAT('[', GROUP_CONCAT(JSON_OBJECT(
                   'id', j.id, 'company', v_company + 0,
                   'outcome', CASE WHEN NOT p_crashed OR NOT JSON_CONTAINS(p_running, CONCAT(j.id)) THEN 'interrupted'
                                   WHEN v_company = 1 THEN 'crashed alone' ELSE 'crashed' END)), ']')
        INTO v_outcomes FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
        CALL sqlq_close_tokens(p_process_id, v_outcomes, v_completed);
        CALL sqlq_settle_claims(p_process_id, v_outcomes);
    END IF;
    IF v_cursors IS NOT NULL THEN
        SELECT COUNT(*) INTO v_is_held FROM sqlq_fairness WHERE id = 1 FOR UPDATE SKIP LOCKED;
        IF v_is_held THEN
            UPDATE sqlq_fairness SET cursors = v_cursors WHERE id = 1;
        END IF;
    END IF;
    INSERT INTO sqlq_deaths (process_id, kind, hostname, pid, heartbeat_at, noticed_at, released)
    SELECT id, kind, hostname, pid, heartbeat_at, UTC_TIMESTAMP(6), p_released FROM sqlq_processes WHERE id = p_process_id AND p_crashed;
    DELETE FROM sqlq_processes WHERE id = p_process_id;
    IF v_carries THEN
        CALL sqlq_choose_rules();
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_deregister;
CREATE PROCEDURE sqlq_deregister(p_process_id BIGINT, p_crashed BOOLEAN, p_running LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_released INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;
    CALL sqlq_begin_change(v_own);
    IF p_running IS NOT NULL THEN
        CALL sqlq_read_ids(p_running);
    END IF;
    CALL sqlq_forget_process(p_process_id, p_crashed, p_running, v_released);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_released AS released;
END;
