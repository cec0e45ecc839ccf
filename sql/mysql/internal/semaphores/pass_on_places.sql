-- sqlq_pass_on_places(job_ids): these jobs did not start, and any of them may have been promoted by a gate whose
-- place is now unused. This asks their gates to promote again, but not the one that a job now waits at, nor one whose
-- next 1,000 waiters in that queue have that job's keys. Those would only be stopped too, and the whole backlog would
-- move back and forth between the two gates.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_pass_on_places;
CREATE PROCEDURE sqlq_pass_on_places(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_gate VARBINARY(520);
    DECLARE v_queue VARBINARY(255);
    DECLARE v_id BIGINT;
    DECLARE v_signature VARBINARY(4200);
    DECLARE v_all_are_stopped, v_promotes BOOLEAN;
    DECLARE c_lines CURSOR FOR
        SELECT * FROM (
            SELECT MIN(g.id) AS id, g.gate, g.queue, MIN(g.wait_kind IN ('limit', 'rate') IS TRUE) AS all_are_stopped
            FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_gate_names g ON g.id = given.id
            WHERE g.gate IS NOT NULL AND NOT g.gate <=> g.waits_on GROUP BY g.gate, g.queue) line
        -- MariaDB would not use the index if this named the view's gate.
        WHERE (SELECT TRUE FROM sqlq_job_rows w FORCE INDEX (to_promote) WHERE w.waits_on = line.gate AND w.queue = line.queue LIMIT 1);
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_id = NULL;

    OPEN c_lines;
    FETCH c_lines INTO v_id, v_gate, v_queue, v_all_are_stopped;
    WHILE v_id IS NOT NULL DO
        SET v_promotes = TRUE;
        IF v_all_are_stopped THEN
            SELECT MAX(signature) INTO v_signature FROM sqlq_job_rules WHERE id = v_id;
            SELECT COUNT(*) > 0 INTO v_promotes
            FROM (SELECT id FROM sqlq_job_rows FORCE INDEX (to_promote)
                  WHERE waits_on = v_gate AND queue = v_queue ORDER BY priority, fair_key, id LIMIT 1000) waiters
            STRAIGHT_JOIN sqlq_job_rules r ON r.id = waiters.id WHERE CAST(r.signature AS BINARY) <> v_signature;
        END IF;
        IF v_promotes THEN
            INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
        END IF;
        FETCH c_lines INTO v_id, v_gate, v_queue, v_all_are_stopped;
    END WHILE;
    CLOSE c_lines;
END;
