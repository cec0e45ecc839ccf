-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. Frees the unique keys of those not claimed,
-- and has their gates promote again, since one of them may have been next in line.
-- Locks: waits for the unique keys first, so that no job is held while a producer is awaited; then the jobs in id order.
DROP PROCEDURE IF EXISTS sqlq_withdraw;
CREATE PROCEDURE sqlq_withdraw(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id BIGINT;
    DECLARE v_task VARBINARY(255);
    DECLARE v_key VARBINARY(512);
    DECLARE v_gate VARBINARY(520);
    DECLARE v_locked INT;
    DECLARE c_owners CURSOR FOR
        SELECT j.id, j.task, j.unique_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.unique_key IS NOT NULL AND j.process_id IS NULL;
    DECLARE c_gates CURSOR FOR
        SELECT DISTINCT ELT(gates.position, g.own_gate, g.limit_gate, g.rate_gate)
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id
        STRAIGHT_JOIN (SELECT 1 AS position UNION ALL SELECT 2 UNION ALL SELECT 3) gates
        WHERE (g.state = 'ready' OR g.waits_on IS NOT NULL)
          AND ELT(gates.position, g.own_gate, g.limit_gate, g.rate_gate) IS NOT NULL;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    passes: LOOP  -- A second pass frees the key of a job that a worker handed back just before it was locked.
        OPEN c_owners;
        owners: LOOP
            SET v_id = NULL;
            FETCH c_owners INTO v_id, v_task, v_key;
            IF v_id IS NULL THEN
                LEAVE owners;
            END IF;
            CALL sqlq_free_unique_key(v_task, v_key, v_id);
        END LOOP;
        CLOSE c_owners;
        IF v_locked IS NOT NULL THEN
            LEAVE passes;
        END IF;
        SELECT COUNT(j.state) INTO v_locked FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
    END LOOP;

    OPEN c_gates;
    gates: LOOP
        SET v_gate = NULL;
        FETCH c_gates INTO v_gate;
        IF v_gate IS NULL THEN
            LEAVE gates;
        END IF;
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
    END LOOP;
    CLOSE c_gates;
END;
