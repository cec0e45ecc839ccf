-- sqlq_next_waited_gate(INOUT gate): the gates that have waiters, found by skipping through the index.
-- MySQL: each call moves on to the next gate, or to null after the last. Start with ''.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_next_waited_gate;
CREATE PROCEDURE sqlq_next_waited_gate(INOUT p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    DECLARE v_after VARBINARY(520) DEFAULT GREATEST(p_gate, 'limit:');
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    -- Each parent has a line of its own, so the index is read only where the names of gates lie.
    SET p_gate = NULL;
    SELECT waits_on INTO p_gate FROM sqlq_job_rows FORCE INDEX (to_promote)
    WHERE waits_on > v_after AND (waits_on LIKE 'limit:%' OR waits_on LIKE 'rate:%')
      /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
    ORDER BY waits_on LIMIT 1;
END;
