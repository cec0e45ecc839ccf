-- sqlq_issue_tokens(process_id, job_ids, tasks): makes a token for each job of a transactional task that the process's call
-- has claimed.
-- MySQL: job_ids are the new claims, and tasks is the list that the process's row has.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_issue_tokens;
CREATE PROCEDURE sqlq_issue_tokens(p_process_id BIGINT, p_job_ids LONGTEXT CHARSET utf8mb4, p_tasks LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_tokens (job_id, process_id)
    SELECT j.id, p_process_id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE FIND_IN_SET(HEX(j.task), p_tasks)
    ON DUPLICATE KEY UPDATE is_completed = is_completed;
END;
