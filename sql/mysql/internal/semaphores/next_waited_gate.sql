-- sqlq_next_waited_gate(INOUT gate): moves on to the next gate that has waiters, or to null after the last.
-- Start with ''. It skips through the index, and reads one waiter of each line.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_next_waited_gate;
CREATE PROCEDURE sqlq_next_waited_gate(INOUT p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_gate BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET p_gate = NULL;
    REPEAT
        SELECT waits_on, wait_kind IN ('limit', 'rate') INTO p_gate, v_is_gate FROM sqlq_job_rows FORCE INDEX (to_promote)
        WHERE waits_on > p_gate ORDER BY waits_on LIMIT 1;
    UNTIL v_is_gate OR p_gate IS NULL END REPEAT;
END;
