-- sqlq_add_joins(job_id, joined_ids, are_children): has the endings of these jobs kept for as long as that job is.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_add_joins;
CREATE PROCEDURE sqlq_add_joins(p_job_id BIGINT, p_joined_ids LONGTEXT CHARSET utf8mb4, p_are_children BOOLEAN)
SQL SECURITY INVOKER BEGIN
    IF NOT p_are_children THEN
        SELECT CONCAT('[', GROUP_CONCAT(given.id), ']') INTO p_joined_ids FROM JSON_TABLE(p_joined_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        LEFT JOIN sqlq_joins k FORCE INDEX (PRIMARY) ON k.job_id = p_job_id AND k.joined_id = given.id WHERE k.job_id IS NULL;
    END IF;
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_joins (job_id, joined_id, is_child)
    SELECT p_job_id, id, p_are_children FROM JSON_TABLE(p_joined_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given ON DUPLICATE KEY UPDATE is_child = is_child;
END;
