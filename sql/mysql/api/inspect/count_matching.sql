-- CALL sqlq_count_matching(action, selection, low_id, high_id): counts the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, first_id, last_id, latest_at and
-- next_id. latest_at is the least "until" that would keep them all, and next_id is the next call's low_id, or null at the end.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_count_matching;
CREATE PROCEDURE sqlq_count_matching(p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_condition, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_next_id BIGINT;

    CALL sqlq_scan_jobs(p_action, p_selection, p_low_id, p_high_id, FALSE, v_condition, v_ids, v_next_id);
    SELECT COUNT(*) AS jobs, MIN(j.id) AS first_id, MAX(j.id) AS last_id,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', MAX(COALESCE(j.finished_at, j.created_at))) / 1e6 AS latest_at, v_next_id AS next_id
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
END;
