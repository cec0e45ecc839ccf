-- CALL sqlq_change_matching(action, selection, low_id, high_id): does as sqlq_retry, sqlq_restart, sqlq_cancel, sqlq_discard
-- or sqlq_run_now to one page of the jobs whose ids are in a range, ends included. selection has the filters of find_jobs,
-- and a job changes only if it matches while it is locked. A call reads up to 10,000 jobs in id order, and changes up to
-- 1,000. Returns one row: changed, and next_id, which is the next call's low_id or else null.
-- Locks: to cancel or discard, waits for the matching jobs' unique keys. Then waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_change_matching;
CREATE PROCEDURE sqlq_change_matching(
    p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_matching_as(NULL, p_action, p_selection, p_low_id, p_high_id);
END;
