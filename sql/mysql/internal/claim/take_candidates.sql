-- sqlq_take_candidates(process_id, job_ids, idle, wanted, start_within, OUT taken, OUT ends, OUT met_busy_gate): claims
-- those of a round's candidates that may start, up to wanted, and parks those that a gate stops. It passes over a job that
-- could not start before it expires. Candidates are plain if none has a gate, a unique key or a reason not to be read
-- ahead, and those need no admission. ends is as sqlq_admit_jobs gives it.
-- MySQL: taken is a list of ids, or null. met_busy_gate says that another call held a gate.
-- Locks: tries the jobs, then as sqlq_admit_jobs.
DROP PROCEDURE IF EXISTS sqlq_take_candidates;
CREATE PROCEDURE sqlq_take_candidates(
    p_process_id BIGINT, p_job_ids LONGTEXT CHARSET utf8mb4, p_idle INT, p_wanted INT, p_start_within DOUBLE,
    OUT p_taken LONGTEXT CHARSET utf8mb4, OUT p_ends VARCHAR(5), OUT p_met_busy_gate BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_start_by DATETIME(6) DEFAULT UTC_TIMESTAMP(6) + INTERVAL ROUND(COALESCE(p_start_within, 0) * 1e6) MICROSECOND;
    DECLARE v_stopped, v_absorbing LONGTEXT CHARSET utf8mb4;
    DECLARE v_most_args_bytes INT;
    DECLARE v_are_plain BOOLEAN;

    CALL sqlq_size_limit('read ahead args bytes', v_most_args_bytes);
    -- MariaDB keeps its lock on the last row read even if that is rejected, so the list ends with an id that no job has.
    SET p_job_ids = JSON_ARRAY_APPEND(p_job_ids, '$', 0);
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(j.id ORDER BY given.position), ''), ']'),
           MAX(j.crashes > 0 OR j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL OR LENGTH(j.args) > v_most_args_bytes
               OR (j.expires_at IS NOT NULL AND p_start_within IS NULL)
               OR j.task IN (SELECT name FROM sqlq_tasks
                             WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR is_stopped OR NOT rerun_interrupted)
               -- The first of these runs only once. "0" is the character after "/".
               OR (EXISTS (SELECT 1 FROM sqlq_capacities WHERE gate > 'limit:pysqlq.queue/' AND gate < 'limit:pysqlq.queue0')
                   AND (SELECT TRUE FROM sqlq_capacities WHERE gate = CONCAT('limit:pysqlq.queue/', j.queue)))) IS NOT TRUE
    INTO p_job_ids, v_are_plain FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    -- Beside JSON_TABLE, MySQL needs FOR UPDATE OF; MariaDB lacks it, and skips the comment.
    WHERE j.state = 'ready' AND (j.expires_at <= v_start_by) IS NOT TRUE FOR UPDATE /*!80000 OF j */ SKIP LOCKED;

    IF v_are_plain THEN
        SET p_taken = NULLIF(SUBSTRING_INDEX(SUBSTRING(p_job_ids, 2, LENGTH(p_job_ids) - 2), ',', p_wanted), '');
        CALL sqlq_mark_claimed(p_process_id, CONCAT('[', p_taken, ']'));
    ELSE
        CALL sqlq_admit_jobs(p_job_ids, p_idle, p_wanted, p_start_within, p_taken, v_stopped, v_absorbing, p_met_busy_gate, p_ends);
        IF p_taken IS NOT NULL THEN
            CALL sqlq_start_jobs(p_process_id, CONCAT('[', p_taken, ']'), p_start_within);
        END IF;
        IF v_stopped IS NOT NULL OR v_absorbing IS NOT NULL THEN
            CALL sqlq_park_jobs(v_stopped, v_absorbing);
        END IF;
    END IF;
END;
