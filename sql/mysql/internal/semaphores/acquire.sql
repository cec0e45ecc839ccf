-- sqlq_acquire(job_id, OUT verdict, OUT refused_at, OUT holds_slot, OUT rate_slot_id): takes a slot at every gate of a
-- locked job, or at none. The verdict is 'acquired', or 'full' or 'busy' with the gate that stopped it.
-- Locks: tries each gate.
DROP PROCEDURE IF EXISTS sqlq_acquire;
CREATE PROCEDURE sqlq_acquire(
    p_job_id BIGINT, OUT p_verdict VARCHAR(10), OUT p_refused_at VARBINARY(520), OUT p_holds_slot BOOLEAN, OUT p_rate_slot_id BIGINT)
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_own_gate, v_limit_gate, v_rate_gate, v_gate VARBINARY(520);
    DECLARE v_own_capacity, v_limit_capacity, v_rate_capacity, v_used INT;
    DECLARE v_own_lasts, v_limit_lasts, v_rate_lasts DOUBLE;
    DECLARE v_needs_keys, v_locked BOOLEAN;
    DECLARE v_position INT DEFAULT 0;

    SELECT own_gate, own_capacity, own_lasts, limit_gate, limit_capacity, limit_lasts,
           rate_gate, rate_capacity, rate_lasts, needs_keys
    INTO v_own_gate, v_own_capacity, v_own_lasts, v_limit_gate, v_limit_capacity, v_limit_lasts,
         v_rate_gate, v_rate_capacity, v_rate_lasts, v_needs_keys
    FROM sqlq_job_gates WHERE id = p_job_id;
    IF v_own_gate = v_limit_gate THEN
        SET v_own_capacity = LEAST(v_own_capacity, v_limit_capacity), v_limit_gate = NULL,
            v_own_lasts = COALESCE(LEAST(v_own_lasts, v_limit_lasts), v_limit_lasts);
    END IF;
    SET p_verdict = 'busy', p_refused_at = NULL, p_holds_slot = COALESCE(v_own_gate, v_limit_gate) IS NOT NULL;
    -- A publish has just given the task a key that this job lacks, so the job is left for the next call.
    IF v_needs_keys THEN
        LEAVE body;
    END IF;

    WHILE v_position < 3 DO
        SET v_position = v_position + 1, p_refused_at = ELT(v_position, v_own_gate, v_limit_gate, v_rate_gate);
        IF p_refused_at IS NOT NULL THEN
            CALL sqlq_lock_gate(p_refused_at, v_locked);
            IF NOT v_locked THEN
                LEAVE body;
            END IF;
            SELECT COUNT(job_id) INTO v_used FROM sqlq_slots FORCE INDEX (to_count) WHERE gate = p_refused_at;
            IF v_used >= CASE v_position WHEN 1 THEN v_own_capacity WHEN 2 THEN v_limit_capacity ELSE v_rate_capacity END THEN
                SET p_verdict = 'full';
                CALL sqlq_promote_at_other_gates(p_job_id, NULLIF(v_own_gate, p_refused_at));
                CALL sqlq_promote_at_other_gates(p_job_id, NULLIF(v_limit_gate, p_refused_at));
                CALL sqlq_promote_at_other_gates(p_job_id, NULLIF(v_rate_gate, p_refused_at));
                LEAVE body;
            END IF;
        END IF;
    END WHILE;

    WHILE v_position > 0 DO
        SET v_gate = ELT(v_position, v_own_gate, v_limit_gate, v_rate_gate);
        IF v_gate IS NOT NULL THEN
            INSERT INTO sqlq_slots (job_id, gate, expires_at) VALUES (p_job_id, v_gate, UTC_TIMESTAMP(6) + INTERVAL ROUND(
                CASE v_position WHEN 1 THEN v_own_lasts WHEN 2 THEN v_limit_lasts ELSE v_rate_lasts END * 1e6) MICROSECOND);
            SET p_rate_slot_id = IF(v_position = 3, LAST_INSERT_ID(), p_rate_slot_id);
        END IF;
        SET v_position = v_position - 1;
    END WHILE;
    SET p_verdict = 'acquired', p_refused_at = NULL;
END;
