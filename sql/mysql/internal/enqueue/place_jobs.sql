-- sqlq_place_jobs(INOUT jobs, follow_queues, OUT moments): works out where and when the checked "jobs" of a group run.
-- With follow_queues, a job that has a queue of its own and no priority gets that queue's.
-- moments is what sqlq_read_times gives, or null if no job has a "run_at". Call it inside sqlq_begin.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_place_jobs;
CREATE PROCEDURE sqlq_place_jobs(INOUT p_jobs LONGTEXT CHARSET utf8mb4, p_follow_queues BOOLEAN, OUT p_moments LONGBLOB)
SQL SECURITY INVOKER BEGIN
    DECLARE v_all_valid BOOLEAN;
    DECLARE v_default_priority INT;
    DECLARE v_options LONGTEXT CHARSET utf8mb4 DEFAULT '{"run_at": ""}';
    IF JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].run_at') THEN
        CALL sqlq_read_times(p_jobs, p_moments, v_all_valid);
        IF NOT v_all_valid THEN
            CALL sqlq_check_options(v_options);  -- It has the words for refusing a time.
        END IF;
    END IF;
    IF p_follow_queues AND JSON_CONTAINS_PATH(p_jobs, 'one', '$[*].queue') THEN
        CALL sqlq_allow_long_lists();
        SELECT default_priority INTO v_default_priority FROM sqlq_settings WHERE id = 1;
        SELECT CONCAT('[', GROUP_CONCAT(IF(given.queue IS NULL OR given.priority IS NOT NULL, given.job, JSON_SET(
            given.job, '$.priority',
            COALESCE((SELECT q.priority FROM sqlq_queues q WHERE q.name = CAST(given.queue AS BINARY)), v_default_priority)))), ']')
        INTO p_jobs
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
            job JSON PATH '$', queue VARCHAR(255) CHARSET utf8mb4 PATH '$.queue', priority INT PATH '$.priority')) given;
    END IF;
END;
