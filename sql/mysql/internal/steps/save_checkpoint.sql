-- sqlq_save_checkpoint(process_id, seq, job_id, value, OUT has_changed): replaces the job's checkpoint, unless the call is a
-- late copy of an earlier one.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_save_checkpoint;
CREATE PROCEDURE sqlq_save_checkpoint(
    p_process_id BIGINT, p_seq BIGINT, p_job_id BIGINT, p_value LONGTEXT CHARSET utf8mb4, OUT p_has_changed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_late BOOLEAN;

    SELECT (checkpoint_by = p_process_id AND checkpoint_seq > p_seq) IS TRUE, NOT CAST(checkpoint AS BINARY) <=> CAST(p_value AS BINARY)
    INTO v_is_late, p_has_changed FROM sqlq_long_jobs WHERE job_id = p_job_id;
    IF v_is_late THEN
        SET p_has_changed = FALSE;
    ELSE
        UPDATE sqlq_long_jobs SET checkpoint = p_value, checkpoint_at = UTC_TIMESTAMP(6), checkpoint_by = p_process_id, checkpoint_seq = p_seq,
                                  earlier_steps = steps
        WHERE job_id = p_job_id;
    END IF;
END;
