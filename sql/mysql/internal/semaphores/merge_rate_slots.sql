-- sqlq_merge_rate_slots(gate): merges a rate's rows into about a hundred, so that counting them stays cheap however many
-- jobs start. Each place is then held for a few hundredths of the window longer.
-- Locks: the caller holds the gate, and so nobody else holds these rows.
DROP PROCEDURE IF EXISTS sqlq_merge_rate_slots;
CREATE PROCEDURE sqlq_merge_rate_slots(p_gate VARBINARY(520))
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_longest BIGINT;

    SELECT CONCAT('[', GROUP_CONCAT(id), ']'), TIMESTAMPDIFF(MICROSECOND, v_now, MAX(expires_at)) INTO v_ids, v_longest
    FROM sqlq_slots FORCE INDEX (to_count) WHERE gate = p_gate AND job_id > 0 AND expires_at > v_now;
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT MIN(s.job_id), p_gate, MAX(s.expires_at), SUM(s.places)
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    GROUP BY CEIL(100 * TIMESTAMPDIFF(MICROSECOND, v_now, s.expires_at) / v_longest);
    DELETE s FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id;
END;
