-- sqlq_extend_rates(job_ids, since): moves the end of the places that these jobs have just taken at rates by the time
-- that has passed since then.
-- Locks: the caller holds the gates, and so nobody else holds these rows.
DROP PROCEDURE IF EXISTS sqlq_extend_rates;
CREATE PROCEDURE sqlq_extend_rates(p_job_ids LONGTEXT CHARSET utf8mb4, p_since DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (to_release) ON s.job_id = j.id AND s.gate = j.rate_gate AND s.expires_at = j.rate_until;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    SET s.expires_at = s.expires_at + INTERVAL TIMESTAMPDIFF(MICROSECOND, p_since, UTC_TIMESTAMP(6)) MICROSECOND;
END;
