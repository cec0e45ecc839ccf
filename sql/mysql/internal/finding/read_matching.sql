-- sqlq_read_matching(source, condition, lock, OUT job_ids): the jobs that pass a condition from sqlq_write_condition, as a
-- sorted JSON array. source is the text that follows FROM, up to and including a WHERE clause, and names them j.
-- Locks: if asked to, waits for the jobs.
DROP PROCEDURE IF EXISTS sqlq_read_matching;
CREATE PROCEDURE sqlq_read_matching(
    p_source LONGTEXT CHARSET utf8mb4, p_condition LONGTEXT CHARSET utf8mb4, p_lock BOOLEAN, OUT p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_allow_long_lists();
    -- Locking first and reading afterwards would not do: at REPEATABLE READ only a locking read sees the latest row.
    SET @sqlq_text = CONCAT('SELECT GROUP_CONCAT(j.id ORDER BY j.id) INTO @sqlq_text FROM ', p_source, ' AND ', p_condition,
                            IF(p_lock, CONCAT(' FOR UPDATE /*', '!80000 OF j *', '/'), ''));
    PREPARE sqlq_matching FROM @sqlq_text;
    EXECUTE sqlq_matching;
    DEALLOCATE PREPARE sqlq_matching;
    SET p_job_ids = CONCAT('[', COALESCE(@sqlq_text, ''), ']'), @sqlq_text = NULL;
END;
