-- sqlq_park(job_id, gate): makes the job a waiter at a full gate.
-- Locks: none beyond the job and the gate, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_park;
CREATE PROCEDURE sqlq_park(p_job_id BIGINT, p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    UPDATE sqlq_job_rows SET waits_on = p_gate, state = IF(p_gate LIKE 'rate:%', 'scheduled', 'blocked')
    WHERE id = p_job_id;
END;
