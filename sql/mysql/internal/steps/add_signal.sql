-- sqlq_add_signal(job_id, name, payload): stores a signal for sqlq_signal, and refuses one too many for its job.
-- MySQL: it is the whole body of sqlq_signal, with its checks. It leaves a note for sqlq_follow_signals.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_add_signal;
CREATE PROCEDURE sqlq_add_signal(p_job_id BIGINT, p_name LONGTEXT CHARSET utf8mb4, p_payload LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_name_bytes, v_most_signals, v_signals INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('name bytes', v_name_bytes);
    CALL sqlq_size_limit('signals', v_most_signals);
    IF (p_job_id > 0 AND LENGTH(p_name) BETWEEN 1 AND v_name_bytes) IS NOT TRUE THEN
        CALL sqlq_refuse(CONCAT('a signal needs a job''s id, and a name of 1 to ', v_name_bytes, ' bytes'));
    END IF;
    CALL sqlq_check_value(p_payload, 'the payload');
    CALL sqlq_refuse_unfinished_copy();
    CALL sqlq_begin(v_own);
    -- At SERIALIZABLE even these reads would take locks that workers wait for.
    IF v_own OR /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ <> 'SERIALIZABLE' THEN
        SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
        SELECT MAX(number) INTO v_signals FROM sqlq_signals FORCE INDEX (to_count) WHERE job_id = p_job_id;
        IF (v_signals < v_most_signals) IS NOT TRUE THEN
            SELECT COUNT(DISTINCT name) INTO v_signals FROM sqlq_signals FORCE INDEX (by_job) WHERE job_id = p_job_id AND name <> CAST(p_name AS BINARY);
        END IF;
    END IF;
    IF v_signals >= v_most_signals THEN
        CALL sqlq_refuse(CONCAT('a job can have at most ', v_most_signals, ' signals'));
    END IF;
    -- The caller's snapshot may be old, so whether the job exists, and whether it has such a signal, is left to the note.
    INSERT INTO sqlq_signals (job_id, name, payload, sent_at, number) VALUES (p_job_id, p_name, COALESCE(p_payload, 'null'), UTC_TIMESTAMP(6), v_signals + 1);
    INSERT INTO sqlq_notes (kind, subject_id, line, due_at) VALUES ('signal', p_job_id, p_name, UTC_TIMESTAMP(6));
    SET v_callers_id = LAST_INSERT_ID(v_callers_id);
    CALL sqlq_end(v_own, TRUE);
END;
