-- sqlq_sign_cancels(job_ids, who): notes who is cancelling these jobs, just before sqlq_change_jobs does it. It leaves out those
-- that a cancel won't change, and those that someone else has already cancelled.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_sign_cancels;
CREATE PROCEDURE sqlq_sign_cancels(p_job_ids LONGTEXT CHARSET utf8mb4, p_who LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    IF p_who IS NOT NULL THEN
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.cancelled_by = LEFT(p_who, 255)
        WHERE j.cancelled_by IS NULL
          AND CASE j.state WHEN 'failed' THEN j.keeps_turn WHEN 'cancelled' THEN j.wait_kind = 'retry' ELSE j.state <> 'finished' END;
    END IF;
END;
