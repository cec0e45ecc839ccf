-- CALL sqlq_work_on(process_id, seq, outcomes, idle, ahead, tasks): does as sqlq_work, but claims jobs of some tasks alone.
-- tasks is {"only": [names]}, {"except": [names]}, or null for all. It reads past the ready jobs of the others.
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
DROP PROCEDURE IF EXISTS sqlq_work_on;
CREATE PROCEDURE sqlq_work_on(
    p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT, p_tasks LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_seq, v_suspect_id BIGINT;
    DECLARE v_min_priority, v_max_priority, v_most_jobs INT;
    DECLARE v_successes INT DEFAULT 0;
    DECLARE v_claims, v_tasks LONGTEXT CHARSET utf8mb4;
    DECLARE v_suspects VARCHAR(40);
    DECLARE v_own, v_inline, v_is_listed BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('jobs per call', v_most_jobs);
    IF (p_seq > 0 AND p_idle BETWEEN 0 AND v_most_jobs AND p_ahead BETWEEN 0 AND v_most_jobs) IS NOT TRUE THEN
        CALL sqlq_refuse(CONCAT('seq must be positive, and idle and ahead from 0 to ', v_most_jobs));
    END IF;
    CALL sqlq_begin(v_own);
    SELECT seq, claims, suspect_id, suspects, min_priority, max_priority, kind = 'inline'
    INTO v_seq, v_claims, v_suspect_id, v_suspects, v_min_priority, v_max_priority, v_inline
    FROM sqlq_processes WHERE id = p_process_id FOR UPDATE;
    IF v_seq IS NULL THEN
        CALL sqlq_refuse('stale worker: the process is not registered');
    -- Each server knows the variable under one name, and reads only its own kind of comment.
    ELSEIF NOT v_own AND NOT v_inline AND /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ <> 'READ-COMMITTED' THEN
        CALL sqlq_refuse('sqlq_work must run at READ COMMITTED: an older snapshot would miss slots in use');
    ELSEIF p_seq < v_seq THEN
        CALL sqlq_refuse('stale worker: a later call has been made');
    ELSEIF p_seq > v_seq THEN
        SET v_claims = NULL;
        IF p_outcomes <> '[]' THEN
            CALL sqlq_record_outcomes(p_process_id, p_outcomes, v_successes);
        END IF;
        CALL sqlq_free_expired_slots();
        CALL sqlq_task_filter(p_process_id, p_tasks, v_tasks, v_is_listed);
        IF p_idle > 0 AND NOT v_suspects <=> 'never' THEN
            CALL sqlq_claim_suspects(p_process_id, p_idle, v_tasks, v_is_listed, v_claims);
        END IF;
        IF v_suspect_id IS NOT NULL OR v_claims IS NOT NULL THEN
            SELECT MAX(id) INTO v_suspect_id FROM sqlq_job_rows FORCE INDEX (to_claim)
            WHERE state = 'claimed' AND process_id = p_process_id AND suspect_group IS NOT NULL;
        END IF;
        IF v_suspect_id IS NULL AND p_idle + p_ahead > 0 AND NOT v_suspects <=> 'only' THEN
            CALL sqlq_claim_ready(p_process_id, v_min_priority, v_max_priority, p_idle, p_ahead, v_tasks, v_is_listed, v_claims);
        END IF;
        UPDATE sqlq_processes
        SET seq = p_seq, claims = v_claims, suspect_id = v_suspect_id, finished = finished + v_successes,
            heartbeat_at = UTC_TIMESTAMP(6)
        WHERE id = p_process_id;
    END IF;
    CALL sqlq_end(v_own, TRUE);

    SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.args, j.meta,
           j.attempts AS attempt, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at, j.needs_keys, j.holds_slot,
           COALESCE(j.max_attempts, t.max_attempts, s.max_attempts) AS max_attempts, j.max_run_time
    FROM JSON_TABLE(v_claims, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE j.process_id = p_process_id
    ORDER BY given.position;
END;
