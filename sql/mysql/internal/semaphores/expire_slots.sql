-- sqlq_expire_slots(job_id): marks the job's concurrency slots as expired, which needs no gate's lock.
-- sqlq_free_expired_slots then frees them and promotes waiters, in this call or, if the gate is busy, in any worker's next.
-- Locks: waits for the slots, by primary key only. Only sqlq_free_expired_slots can hold them.
DROP PROCEDURE IF EXISTS sqlq_expire_slots;
CREATE PROCEDURE sqlq_expire_slots(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids TEXT CHARSET utf8mb4;
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM sqlq_slots FORCE INDEX (to_release)
    WHERE job_id = p_job_id AND LEFT(gate, 6) = 'limit:';
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    SET s.expires_at = '1970-01-01';
END;
