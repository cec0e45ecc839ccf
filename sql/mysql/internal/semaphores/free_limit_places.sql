-- sqlq_free_limit_places(job_ids): frees the places that the jobs hold at limits.
-- MySQL: a slot whose gate is busy is only marked as expired, which needs no gate's lock, and any worker's next call frees
-- it.
-- Locks: as sqlq_free_slots. Then waits for the slots that are left, which only such a call can hold.
DROP PROCEDURE IF EXISTS sqlq_free_limit_places;
CREATE PROCEDURE sqlq_free_limit_places(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_freed_all BOOLEAN;

    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (to_release) ON s.job_id = given.id WHERE LEFT(s.gate, 6) = 'limit:';
    CALL sqlq_free_slots(v_ids, v_freed_all);
    IF NOT v_freed_all THEN
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
        SET s.expires_at = '1970-01-01';
    END IF;
END;
