-- sqlq_claim_suspect(process_id, OUT job_id): claims a crash suspect for a worker that holds no job.
-- The worker is given nothing more until that job ends, so the next crash has one culprit.
-- Locks: tries the job, then as sqlq_admit.
DROP PROCEDURE IF EXISTS sqlq_claim_suspect;
CREATE PROCEDURE sqlq_claim_suspect(p_process_id BIGINT, OUT p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_needs_keys BOOLEAN;
    DECLARE v_rate_slot_id BIGINT;
    DECLARE v_verdict VARCHAR(10);
    DECLARE v_gate VARBINARY(520);

    CALL sqlq_next_suspect(p_process_id, p_job_id);
    IF p_job_id IS NOT NULL THEN
        SELECT MAX(id) INTO p_job_id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id = p_job_id AND wait_kind = 'suspect' FOR UPDATE SKIP LOCKED;
    END IF;
    IF p_job_id IS NOT NULL THEN
        UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL, due_at = NULL, run_at = UTC_TIMESTAMP(6)
        WHERE id = p_job_id;
        SELECT needs_keys INTO v_needs_keys FROM sqlq_job_gates WHERE id = p_job_id;
        IF v_needs_keys THEN
            CALL sqlq_mark_claimed(p_process_id, CONCAT('[', p_job_id, ']'), TRUE, FALSE);
        ELSE
            CALL sqlq_admit(p_process_id, p_job_id, v_verdict, v_gate, v_rate_slot_id);
            SET p_job_id = IF(v_verdict = 'started', p_job_id, NULL);
        END IF;
    END IF;
END;
