-- sqlq_admit(process_id, job_id, OUT verdict, OUT gate, OUT rate_slot_id): claims a locked job if its unique key and its
-- gates allow. The verdict is 'started', 'full' with the gate, or 'busy' with the gate if one was the cause.
-- Locks: tries the job's unique key, then as sqlq_acquire.
DROP PROCEDURE IF EXISTS sqlq_admit;
CREATE PROCEDURE sqlq_admit(
    p_process_id BIGINT, p_job_id BIGINT, OUT p_verdict VARCHAR(10), OUT p_gate VARBINARY(520), OUT p_rate_slot_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_task VARBINARY(255);
    DECLARE v_unique_key VARBINARY(512);
    DECLARE v_own_gate, v_limit_gate, v_rate_gate VARBINARY(520);
    DECLARE v_key_free, v_holds_slot BOOLEAN DEFAULT TRUE;

    SET p_verdict = 'busy', p_gate = NULL;
    SELECT task, unique_key INTO v_task, v_unique_key FROM sqlq_job_rows WHERE id = p_job_id;
    IF v_unique_key IS NOT NULL THEN
        CALL sqlq_lock_unique_key(v_task, v_unique_key, p_job_id, v_key_free);
    END IF;
    IF v_key_free THEN
        CALL sqlq_acquire(p_job_id, p_verdict, p_gate, v_holds_slot, p_rate_slot_id);
    ELSE
        -- An open transaction relies on the job's unique key. The job may have been promoted, so its gates promote
        -- another.
        SELECT own_gate, limit_gate, rate_gate INTO v_own_gate, v_limit_gate, v_rate_gate FROM sqlq_job_gates WHERE id = p_job_id;
        INSERT INTO sqlq_slots (gate, expires_at)
        SELECT gate, '1970-01-01' FROM (SELECT v_own_gate AS gate UNION SELECT v_limit_gate UNION SELECT v_rate_gate) gates
        WHERE gate IS NOT NULL;
    END IF;
    IF p_verdict = 'acquired' THEN
        SET p_verdict = 'started';
        IF v_unique_key IS NOT NULL THEN
            CALL sqlq_free_unique_key(v_task, v_unique_key, p_job_id);
        END IF;
        CALL sqlq_mark_claimed(p_process_id, CONCAT('[', p_job_id, ']'), FALSE, v_holds_slot);
    END IF;
END;
