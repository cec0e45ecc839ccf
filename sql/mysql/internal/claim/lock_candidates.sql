-- sqlq_lock_candidates(INOUT job_ids, start_within, OUT are_plain): leaves in job_ids those that are still ready, can start
-- before they expire and could be locked.
-- are_plain says that none of them has a gate, a unique key, or a reason not to be read ahead.
-- Locks: tries the jobs.
DROP PROCEDURE IF EXISTS sqlq_lock_candidates;
CREATE PROCEDURE sqlq_lock_candidates(INOUT p_job_ids LONGTEXT CHARSET utf8mb4, p_start_within DOUBLE, OUT p_are_plain BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_start_by DATETIME(6) DEFAULT UTC_TIMESTAMP(6) + INTERVAL ROUND(COALESCE(p_start_within, 0) * 1e6) MICROSECOND;
    DECLARE v_most_args_bytes INT;

    CALL sqlq_size_limit('read ahead args bytes', v_most_args_bytes);
    -- MariaDB keeps its lock on the last row read even if that is rejected, so the list ends with an id that no job has.
    SET p_job_ids = JSON_ARRAY_APPEND(p_job_ids, '$', 0);
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(j.id ORDER BY given.position), ''), ']'),
           MAX(j.crashes > 0 OR j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL OR LENGTH(j.args) > v_most_args_bytes
               OR (j.expires_at IS NOT NULL AND p_start_within IS NULL)
               OR j.task IN (SELECT name FROM sqlq_tasks
                             WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR NOT rerun_interrupted)) IS NOT TRUE
    INTO p_job_ids, p_are_plain FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    -- Beside JSON_TABLE, MySQL needs FOR UPDATE OF; MariaDB lacks it, and skips the comment.
    WHERE j.state = 'ready' AND (j.expires_at <= v_start_by) IS NOT TRUE FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
END;
