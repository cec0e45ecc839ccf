-- CALL sqlq_work_on(process_id, seq, outcomes, idle, ahead, options): does as sqlq_work, with a JSON object of options:
--   only, except  an array of names: claim jobs of these tasks alone, or of all others. It reads past the rest.
--   start_within  the seconds, counted from sending the call, in which the worker will start or hand back each job that
--                 holds_slot or is_timed. Such jobs, and unique ones, are then read ahead too.
-- Its rows end with two more columns. is_timed is true for a job that has a rate or an expiry, and is_long for one of which
-- sqlq_list_steps may have something.
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.

-- Each job as sqlq_work and sqlq_work_on give it to a worker.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_claims AS
SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.args, j.meta,
       j.attempts AS attempt, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at, j.needs_keys, j.holds_slot,
       COALESCE(j.max_attempts, t.max_attempts, s.max_attempts) AS max_attempts, j.max_run_time,
       j.rate_gate IS NOT NULL OR j.expires_at IS NOT NULL AS is_timed, j.is_long, j.process_id
FROM sqlq_job_rows j FORCE INDEX (PRIMARY) JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task;

-- Moves the end of the places that these jobs have just taken at rates by the time that has passed since then. The caller
-- holds the gates, and so nobody else holds these rows.
DROP PROCEDURE IF EXISTS sqlq_extend_rates;
CREATE PROCEDURE sqlq_extend_rates(p_job_ids LONGTEXT CHARSET utf8mb4, p_since DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (to_release) ON s.job_id = j.id AND s.gate = j.rate_gate AND s.expires_at = j.rate_until;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    SET s.expires_at = s.expires_at + INTERVAL TIMESTAMPDIFF(MICROSECOND, p_since, UTC_TIMESTAMP(6)) MICROSECOND;
END;

-- The body of sqlq_work and sqlq_work_on. claims is a JSON array of the claimed jobs' ids, in running order.
DROP PROCEDURE IF EXISTS sqlq_exchange;
CREATE PROCEDURE sqlq_exchange(
    p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT, p_options LONGTEXT CHARSET utf8mb4,
    OUT p_claims LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_seq, v_suspect_id BIGINT;
    DECLARE v_min_priority, v_max_priority, v_most_jobs INT;
    DECLARE v_successes, v_completed, v_handed, v_followed INT DEFAULT 0;
    DECLARE v_tasks, v_handed_ids, v_transactional LONGTEXT CHARSET utf8mb4;
    DECLARE v_began_at DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_start_within DOUBLE;
    DECLARE v_suspects VARCHAR(40);
    DECLARE v_own, v_inline, v_is_listed, v_any_holder, v_any_override BOOLEAN;
    DECLARE v_any_ready BOOLEAN DEFAULT TRUE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('jobs per call', v_most_jobs);
    IF (p_seq > 0 AND p_idle BETWEEN 0 AND v_most_jobs AND p_ahead BETWEEN 0 AND v_most_jobs) IS NOT TRUE THEN
        CALL sqlq_refuse(CONCAT('seq must be positive, and idle and ahead from 0 to ', v_most_jobs));
    END IF;
    SET v_start_within = NULLIF(JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.start_within')), 'null');
    IF v_start_within NOT BETWEEN 0 AND 3600 THEN
        CALL sqlq_refuse('start_within must be from 0 to 3600 seconds');
    END IF;
    CALL sqlq_begin_change(v_own);
    CALL sqlq_allow_long_lists();
    SELECT seq, claims, suspect_id, suspects, min_priority, max_priority, kind = 'inline', transactional
    INTO v_seq, p_claims, v_suspect_id, v_suspects, v_min_priority, v_max_priority, v_inline, v_transactional
    FROM sqlq_processes WHERE id = p_process_id FOR UPDATE;
    IF v_seq IS NULL THEN
        CALL sqlq_refuse('stale worker: the process is not registered');
    -- Each server knows the variable under one name, and reads only its own kind of comment.
    ELSEIF NOT v_own AND NOT v_inline AND /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ <> 'READ-COMMITTED' THEN
        CALL sqlq_refuse('a call for work must run at READ COMMITTED: an older snapshot would miss slots in use');
    ELSEIF p_seq < v_seq THEN
        CALL sqlq_refuse('stale worker: a later call has been made');
    ELSEIF p_seq > v_seq THEN
        SET p_claims = NULL;
        IF LOCATE('"pause_key"', CAST(p_outcomes AS BINARY)) AND JSON_VALID(p_outcomes) THEN
            CALL sqlq_pause_keys(p_process_id, p_outcomes);
        END IF;
        SELECT MIN(due_at) <= v_began_at INTO v_any_override FROM sqlq_overrides;
        IF v_any_override THEN
            CALL sqlq_apply_overrides(v_followed);
        END IF;
        CALL sqlq_task_filter(p_process_id, p_options, v_tasks, v_is_listed);
        IF v_transactional IS NOT NULL AND p_outcomes <> '[]' THEN
            CALL sqlq_close_tokens(p_process_id, p_outcomes, v_completed);
        END IF;
        IF IF(JSON_VALID(p_outcomes), JSON_LENGTH(p_outcomes), 0) BETWEEN 1 AND LEAST(p_idle, 4)
                AND v_suspect_id IS NULL AND NOT v_suspects <=> 'only' THEN
            CALL sqlq_hand_over(p_process_id, p_outcomes, v_start_within, v_tasks, v_is_listed, v_handed_ids, v_handed);
            SET p_idle = p_idle - v_handed;
        END IF;
        IF v_handed > 0 AND v_handed = JSON_LENGTH(p_outcomes) THEN  -- These jobs hold nothing now.
            CALL sqlq_tally_attempts(p_process_id, 'finished', p_outcomes, v_successes, v_any_holder);
            CALL sqlq_set_ending('finished', NULL, p_process_id, p_outcomes, v_successes);
        ELSEIF p_outcomes <> '[]' AND (v_completed = 0 OR v_completed < JSON_LENGTH(p_outcomes)) THEN
            CALL sqlq_record_outcomes(p_process_id, p_outcomes, v_successes);
            IF v_successes < JSON_LENGTH(p_outcomes) THEN  -- An outcome may have added an unknown task.
                CALL sqlq_task_filter(p_process_id, p_options, v_tasks, v_is_listed);
            END IF;
        END IF;
        CALL sqlq_free_expired_slots();
        CALL sqlq_follow_due_notes(TRUE, v_followed);
        IF p_idle > 0 AND v_handed = 0 AND NOT v_suspects <=> 'never' THEN
            CALL sqlq_claim_suspects(p_process_id, p_idle, v_start_within, v_tasks, v_is_listed, p_claims);
        END IF;
        IF v_suspect_id IS NOT NULL OR p_claims IS NOT NULL THEN
            SELECT MAX(id) INTO v_suspect_id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'claimed' AND process_id = p_process_id AND suspect_group IS NOT NULL;
        END IF;
        IF v_handed > 0 THEN  -- Nothing was ready a moment ago, and looking again costs far less than a claim.
            SELECT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'ready') INTO v_any_ready;
        END IF;
        IF v_any_ready AND v_suspect_id IS NULL AND p_idle + p_ahead > 0 AND NOT v_suspects <=> 'only' THEN
            CALL sqlq_claim_ready(p_process_id, v_min_priority, v_max_priority, p_idle, p_ahead, v_start_within,
                                  v_tasks, v_is_listed, p_claims);
        END IF;
        -- Jobs start only after this call returns, so without a promise each rate's window moves by the call's duration.
        IF v_start_within IS NULL AND p_idle > 0 AND p_claims IS NOT NULL THEN
            CALL sqlq_extend_rates(CONCAT('[', p_claims, ']'), v_began_at);
        END IF;
        SET p_claims = CONCAT('[', CONCAT_WS(',', v_handed_ids, p_claims), ']');
        IF v_handed > 0 AND JSON_LENGTH(p_claims) > 1 THEN
            SELECT CONCAT('[', GROUP_CONCAT(j.id ORDER BY (
                       SELECT MIN(position) FROM sqlq_process_queues
                       WHERE process_id = p_process_id AND j.queue BETWEEN first_name AND last_name), j.priority, j.id), ']')
            INTO p_claims FROM JSON_TABLE(p_claims, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
        END IF;
        IF v_transactional IS NOT NULL AND p_claims <> '[]' THEN
            CALL sqlq_issue_tokens(p_process_id, p_claims, v_transactional);
        END IF;
        UPDATE sqlq_processes
        SET seq = p_seq, claims = p_claims, suspect_id = v_suspect_id, heartbeat_at = UTC_TIMESTAMP(6)
        WHERE id = p_process_id;
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
END;

DROP PROCEDURE IF EXISTS sqlq_work_on;
CREATE PROCEDURE sqlq_work_on(
    p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_claims LONGTEXT CHARSET utf8mb4;
    CALL sqlq_exchange(p_process_id, p_seq, p_outcomes, p_idle, p_ahead, p_options, v_claims);
    SELECT c.id, task, queue, args, meta, attempt, run_at, needs_keys, holds_slot, max_attempts, max_run_time, is_timed, is_long
    FROM JSON_TABLE(v_claims, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_claims c ON c.id = given.id WHERE c.process_id = p_process_id ORDER BY given.position;
END;
