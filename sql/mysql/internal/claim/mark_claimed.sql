-- sqlq_mark_claimed(process_id, job_ids): claims jobs that take no place and free no unique key.
-- Locks: none beyond the jobs, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_mark_claimed;
CREATE PROCEDURE sqlq_mark_claimed(p_process_id BIGINT, p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = 'claimed', j.process_id = p_process_id, j.attempts = j.attempts + 1, j.started_at = UTC_TIMESTAMP(6);
END;
