-- sqlq_park(job_id, gate): makes the job a waiter at a full gate.
-- Locks: none beyond the job and the gate, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_park;
CREATE PROCEDURE sqlq_park(p_job_id BIGINT, p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    DECLARE v_wait_kind VARCHAR(20) DEFAULT SUBSTRING_INDEX(p_gate, ':', 1);
    UPDATE sqlq_job_rows SET waits_on = p_gate, wait_kind = v_wait_kind, state = IF(v_wait_kind = 'rate', 'scheduled', 'blocked')
    WHERE id = p_job_id;
END;
