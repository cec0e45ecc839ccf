-- CALL sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to
-- idle jobs to start now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims;
-- an older one, or a pruned process, is refused. Repeat the call after a deadlock (error 1213).
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
DROP PROCEDURE IF EXISTS sqlq_work;
CREATE PROCEDURE sqlq_work(p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_seq, v_suspect_id BIGINT;
    DECLARE v_min_priority, v_max_priority, v_most_jobs INT;
    DECLARE v_successes INT DEFAULT 0;
    DECLARE v_claims LONGTEXT CHARSET utf8mb4;
    DECLARE v_own, v_inline BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('jobs per call', v_most_jobs);
    IF (p_seq > 0 AND p_idle BETWEEN 0 AND v_most_jobs AND p_ahead BETWEEN 0 AND v_most_jobs) IS NOT TRUE THEN
        CALL sqlq_refuse(CONCAT('seq must be positive, and idle and ahead from 0 to ', v_most_jobs));
    END IF;
    CALL sqlq_begin(v_own);
    SELECT seq, claims, suspect_id, min_priority, max_priority, kind = 'inline'
    INTO v_seq, v_claims, v_suspect_id, v_min_priority, v_max_priority, v_inline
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
        IF v_suspect_id IS NOT NULL THEN
            SELECT MAX(id) INTO v_suspect_id FROM sqlq_job_rows WHERE id = v_suspect_id AND process_id = p_process_id;
        END IF;
        IF v_suspect_id IS NULL AND p_idle > 0 THEN
            CALL sqlq_claim_suspect(p_process_id, v_suspect_id);
            SET v_claims = CONCAT('[', v_suspect_id, ']');
        END IF;
        IF v_suspect_id IS NULL AND p_idle + p_ahead > 0 THEN
            CALL sqlq_claim(p_process_id, v_min_priority, v_max_priority, p_idle, p_ahead, v_claims);
        END IF;
        UPDATE sqlq_processes
        SET seq = p_seq, claims = v_claims, suspect_id = v_suspect_id, finished = finished + v_successes,
            heartbeat_at = UTC_TIMESTAMP(6)
        WHERE id = p_process_id;
    END IF;
    CALL sqlq_end(v_own, TRUE);

    SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.args, j.meta,
           j.attempts AS attempt, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at, j.needs_keys, j.holds_slot,
           j.max_attempts, j.max_run_time
    FROM JSON_TABLE(v_claims, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.process_id = p_process_id
    ORDER BY given.position;
END;
