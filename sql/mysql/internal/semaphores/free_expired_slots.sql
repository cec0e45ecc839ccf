-- sqlq_free_expired_slots(): frees up to 1,000 expired slots and promotes the waiters at their gates.
-- Locks: tries each gate and its expired slots, then as sqlq_promote.
DROP PROCEDURE IF EXISTS sqlq_free_expired_slots;
CREATE PROCEDURE sqlq_free_expired_slots()
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_gate VARBINARY(520);
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_due, v_locked BOOLEAN;
    DECLARE v_promoted INT;
    DECLARE c_expired CURSOR FOR
        SELECT gate, CONCAT('[', GROUP_CONCAT(id), ']')
        FROM (SELECT gate, id FROM sqlq_slots FORCE INDEX (to_sweep)
              WHERE expires_at <= v_now ORDER BY expires_at LIMIT 1000) expired
        GROUP BY gate;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT MIN(expires_at) <= v_now INTO v_due FROM sqlq_slots;  -- This test costs far less than opening the cursor.
    IF v_due THEN
        OPEN c_expired;
        gates: LOOP
            SET v_gate = NULL;
            FETCH c_expired INTO v_gate, v_ids;
            IF v_gate IS NULL THEN
                LEAVE gates;
            END IF;
            CALL sqlq_lock_gate(v_gate, v_locked);
            IF v_locked THEN
                SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_ids
                FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
                STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id FOR UPDATE /*!80000 OF s */ SKIP LOCKED;
                DELETE s FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
                STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id;
                CALL sqlq_promote(v_gate, FALSE, v_promoted);
            END IF;
        END LOOP;
        CLOSE c_expired;
    END IF;
END;
