-- sqlq_count_jobs(list, OUT count): the length of a group's "args" or "jobs", or a refusal if it is too long.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_count_jobs;
CREATE PROCEDURE sqlq_count_jobs(p_list LONGTEXT CHARSET utf8mb4, OUT p_count INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_jobs INT;
    CALL sqlq_size_limit('jobs per call', v_most_jobs);
    SET p_count = JSON_LENGTH(p_list);
    IF p_count > v_most_jobs THEN
        CALL sqlq_refuse(CONCAT('a batch holds at most ', v_most_jobs, ' jobs'));
    END IF;
END;
