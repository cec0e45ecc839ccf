-- CALL sqlq_count_matching(action, selection, low_id, high_id): the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, their number; job_ids, a JSON array
-- in no order; and next_id, which is the next call's low_id, or null at the end.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_count_matching;
CREATE PROCEDURE sqlq_count_matching(p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_condition, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_next_id BIGINT;

    CALL sqlq_scans(p_action, p_selection, p_low_id, p_high_id, FALSE, v_condition, v_ids, v_next_id);
    SELECT JSON_LENGTH(v_ids) AS jobs, v_ids AS job_ids, v_next_id AS next_id;
END;
