-- sqlq_promote_at_other_gates(job_id, gate): a job that one gate has stopped may have been promoted by another, whose
-- place is then unused. This asks the other to promote again, unless its next 1,000 waiters in that queue have this
-- job's keys. Those would only be stopped too, and the whole backlog would move back and forth between the two gates.
-- Locks: the new row.
DROP PROCEDURE IF EXISTS sqlq_promote_at_other_gates;
CREATE PROCEDURE sqlq_promote_at_other_gates(p_job_id BIGINT, p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    DECLARE v_queue VARBINARY(255);
    DECLARE v_signature VARBINARY(4200);
    DECLARE v_others INT;
    IF p_gate IS NOT NULL THEN
        SELECT queue, signature INTO v_queue, v_signature FROM sqlq_job_gates WHERE id = p_job_id;
        SELECT COUNT(*) INTO v_others
        FROM (SELECT id FROM sqlq_job_rows FORCE INDEX (to_promote)
              WHERE waits_on = p_gate AND queue = v_queue ORDER BY priority, id LIMIT 1000) waiters
        STRAIGHT_JOIN sqlq_job_gates g ON g.id = waiters.id
        WHERE CAST(g.signature AS BINARY) <> v_signature;
        IF v_others > 0 THEN
            INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, '1970-01-01');
        END IF;
    END IF;
END;
