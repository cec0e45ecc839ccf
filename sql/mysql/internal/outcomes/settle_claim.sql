-- sqlq_settle_claim(process_id, job_id, outcome, error, wait, limit_key, rate_key, key_rule, company, OUT ending): takes a
-- job that did not succeed from its process, and decides what follows. A job that will run again is put back in line, and
-- ending is null. Otherwise the caller must pass the ending to sqlq_set_ending.
-- company is the number of jobs, with this one, that may have caused a crash or a stall.
-- Does nothing unless the process holds the job.
-- Locks: waits for the job and its slots; tries its unique key.
DROP PROCEDURE IF EXISTS sqlq_settle_claim;
CREATE PROCEDURE sqlq_settle_claim(
    p_process_id BIGINT, p_job_id BIGINT, p_outcome VARBINARY(20), p_error LONGTEXT CHARSET utf8mb4, p_wait DOUBLE,
    p_limit_key TEXT CHARSET utf8mb4, p_rate_key TEXT CHARSET utf8mb4, p_key_rule TEXT CHARSET utf8mb4, p_company INT,
    OUT p_ending VARCHAR(10) CHARSET ascii)
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_crashed BOOLEAN DEFAULT p_outcome IN ('crashed', 'crashed alone');
    DECLARE v_retriable BOOLEAN DEFAULT p_outcome IN ('errored', 'timed out', 'will retry');
    DECLARE v_is_left BOOLEAN DEFAULT FALSE;
    DECLARE v_task, v_queue VARBINARY(255);
    DECLARE v_unique_key, v_limit_key, v_rate_key, v_key_rule VARBINARY(512);
    DECLARE v_attempts, v_max_attempts, v_crashes, v_lone_crashes, v_priority, v_last_group, v_suspect_group INT;
    DECLARE v_longest_wait, v_error_characters, v_listed_error_characters, v_listed_errors INT;
    DECLARE v_holds_slot, v_needs_keys, v_cancel_requested, v_rerun, v_reports, v_key_free BOOLEAN;
    DECLARE v_is_published, v_has_wrong_keys BOOLEAN;
    DECLARE v_wait, v_unknown_for DOUBLE;
    DECLARE v_due_at DATETIME(6);
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT task, attempts, max_attempts, crashes, lone_crashes, holds_slot, needs_keys, cancel_requested, unique_key,
           queue, priority, suspect_group, COALESCE(CAST(p_limit_key AS BINARY), limit_key),
           COALESCE(CAST(p_rate_key AS BINARY), rate_key), TIMESTAMPDIFF(MICROSECOND, COALESCE(unknown_since, v_now), v_now) / 1e6
    INTO v_task, v_attempts, v_max_attempts, v_crashes, v_lone_crashes, v_holds_slot, v_needs_keys, v_cancel_requested,
         v_unique_key, v_queue, v_priority, v_last_group, v_limit_key, v_rate_key, v_unknown_for
    FROM sqlq_job_rows WHERE id = p_job_id AND process_id = p_process_id FOR UPDATE;
    IF v_task IS NULL THEN
        LEAVE body;
    END IF;
    SELECT COALESCE(v_max_attempts, t.max_attempts, s.max_attempts), t.rerun_interrupted, t.wants_reports,
           t.key_rule, t.name IS NOT NULL,
           t.key_rule <> CAST(p_key_rule AS BINARY) OR (t.limit_to IS NOT NULL AND COALESCE(t.limit_key, v_limit_key) IS NULL)
               OR (t.rate_to IS NOT NULL AND COALESCE(t.rate_key, v_rate_key) IS NULL)
    INTO v_max_attempts, v_rerun, v_reports, v_key_rule, v_is_published, v_has_wrong_keys
    FROM sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = v_task WHERE s.id = 1;
    IF v_holds_slot THEN
        CALL sqlq_expire_slots(p_job_id);
    END IF;
    IF p_outcome = 'keyed' AND v_has_wrong_keys THEN
        SET p_outcome = 'unknown', p_error = 'Unknown task: its limit or rate is from another release than the worker''s';
    END IF;
    IF p_outcome = 'unknown' AND v_is_published THEN
        INSERT INTO sqlq_unknown_tasks (process_id, task, queue, priority) VALUES (p_process_id, v_task, v_queue, v_priority)
        ON DUPLICATE KEY UPDATE queue = v_queue, priority = v_priority;
        SELECT COUNT(*) INTO v_is_left FROM sqlq_left_tasks WHERE process_id = p_process_id AND task = v_task;
    END IF;

    IF v_cancel_requested AND p_outcome <> 'gave up' THEN
        SET p_ending = 'cancelled';
    ELSEIF p_outcome = 'discarded' THEN
        SET p_ending = 'discarded';
    ELSEIF v_is_left THEN  -- Another worker may know the task, so the job need not wait.
        SET v_suspect_group = v_last_group;
    ELSEIF p_outcome IN ('failed', 'gave up') OR (p_outcome IN ('errored', 'timed out') AND v_attempts >= v_max_attempts)
            OR (p_outcome = 'unknown' AND v_unknown_for >= 3600) THEN
        SET p_ending = 'failed';
    ELSEIF v_retriable THEN
        SET v_wait = COALESCE(p_wait, 5 + POWER(v_attempts, 4));
    ELSEIF p_outcome = 'snoozed' THEN
        SET v_wait = p_wait;
    ELSEIF p_outcome = 'unknown' THEN
        SET v_wait = LEAST(5 + v_unknown_for, 60);
    ELSEIF (v_crashed OR p_outcome IN ('interrupted', 'stalled')) AND NOT v_rerun AND NOT v_needs_keys THEN
        SET p_ending = 'failed', p_error = 'Interrupted: its process ended, and the task does not allow a rerun';
    ELSEIF p_outcome = 'crashed alone' AND v_lone_crashes >= 2 THEN
        SET p_ending = 'failed', p_error = 'Crashed: its process died 3 times while running no other job';
    ELSEIF p_outcome = 'stalled' OR (v_crashed AND (v_crashes >= 1 OR v_last_group IS NOT NULL)) THEN
        -- Each time, the suspects are split in two, until the one to blame is alone.
        SET v_suspect_group = LEAST(GREATEST((COALESCE(p_company, 1) + 1) DIV 2, 1), COALESCE(v_last_group, 2147483647)), v_wait = 0;
    ELSE  -- The job has not run to an end, so a suspect remains one.
        SET v_suspect_group = v_last_group;
    END IF;
    IF v_crashed THEN
        SET p_error = COALESCE(p_error, 'Crashed: its process died');
    END IF;
    IF v_reports AND NOT v_needs_keys AND p_error IS NOT NULL
            AND p_outcome IN ('crashed', 'crashed alone', 'timed out', 'interrupted', 'stalled') THEN
        CALL sqlq_enqueue_report(p_job_id, p_outcome, p_error, p_ending <=> 'failed');
    END IF;
    IF p_ending = 'failed' OR (v_retriable AND p_ending IS NULL) THEN
        UPDATE sqlq_processes SET failed = failed + (p_ending IS NOT NULL), retried = retried + (p_ending IS NULL)
        WHERE id = p_process_id;
    END IF;

    -- A job claimed only for its keys still owns its unique key, and cannot end while a producer relies on it.
    IF v_unique_key IS NOT NULL AND p_ending IS NOT NULL THEN
        CALL sqlq_lock_unique_key(v_task, v_unique_key, p_job_id, v_key_free);
        IF v_key_free THEN
            CALL sqlq_free_unique_key(v_task, v_unique_key, p_job_id);
        ELSE
            SET p_ending = NULL, p_outcome = 'released';
        END IF;
    END IF;

    CALL sqlq_size_limit('seconds', v_longest_wait);
    CALL sqlq_size_limit('error characters', v_error_characters);
    CALL sqlq_size_limit('listed error characters', v_listed_error_characters);
    CALL sqlq_size_limit('listed errors', v_listed_errors);
    SET v_due_at = v_now + INTERVAL ROUND(GREATEST(LEAST(v_wait, v_longest_wait), 0) * 1e6) MICROSECOND;
    UPDATE sqlq_job_rows
    SET state = CASE WHEN p_ending IS NOT NULL THEN 'claimed'
                     WHEN v_wait > 0 OR v_suspect_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
        suspect_group = v_suspect_group, wait_kind = IF(v_suspect_group IS NULL, NULL, 'suspect'),
        waits_on = IF(v_suspect_group IS NULL, NULL, 'empty worker'),
        process_id = NULL, holds_slot = FALSE, needs_keys = FALSE,
        attempts = v_attempts - (NOT v_retriable AND p_outcome NOT IN ('failed', 'gave up')),
        crashes = v_crashes + v_crashed,
        lone_crashes = v_lone_crashes + (p_outcome = 'crashed alone'),
        run_at = COALESCE(v_due_at, run_at),
        due_at = IF(v_wait > 0, v_due_at, NULL),
        started_at = IF(v_attempts > 1 OR p_outcome NOT IN ('released', 'unknown', 'keyed'), started_at, NULL),
        unknown_since = CASE p_outcome WHEN 'unknown' THEN COALESCE(unknown_since, v_now)
                                       WHEN 'released' THEN unknown_since END,
        error = COALESCE(LEFT(p_error, v_error_characters), error),
        errors = IF(p_error IS NULL OR p_outcome = 'unknown', errors, JSON_REMOVE(
            -- Without + 0, MariaDB writes the number as a string.
            JSON_ARRAY_APPEND(COALESCE(errors, '[]'), '$', JSON_OBJECT(
                'attempt', v_attempts + 0, 'at', TIMESTAMPDIFF(MICROSECOND, '1970-01-01', v_now) / 1e6,
                'error', LEFT(p_error, v_listed_error_characters))),
            IF(JSON_LENGTH(errors) >= v_listed_errors, '$[0]', '$.nothing'))),
        limit_key = IF(p_outcome = 'keyed', v_limit_key, limit_key),
        rate_key = IF(p_outcome = 'keyed', v_rate_key, rate_key),
        key_rule = IF(p_outcome = 'keyed', COALESCE(CAST(p_key_rule AS BINARY), v_key_rule), key_rule)
    WHERE id = p_job_id;
END;
