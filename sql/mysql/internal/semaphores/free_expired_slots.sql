-- sqlq_free_expired_slots(): frees up to 1,000 expired slots.
-- Locks: as sqlq_free_slots.
DROP PROCEDURE IF EXISTS sqlq_free_expired_slots;
CREATE PROCEDURE sqlq_free_expired_slots()
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_is_due, v_freed_all BOOLEAN;

    SELECT MIN(expires_at) <= v_now INTO v_is_due FROM sqlq_slots;  -- This test costs far less than making the list.
    IF v_is_due THEN
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
            SELECT id FROM sqlq_slots FORCE INDEX (to_sweep) WHERE expires_at <= v_now
              /*!80000 AND LENGTH(gate) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
            ORDER BY expires_at LIMIT 1000) expired;
        CALL sqlq_free_slots(v_ids, v_freed_all);
    END IF;
END;
