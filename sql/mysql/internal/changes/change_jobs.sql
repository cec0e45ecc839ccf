-- sqlq_change_jobs(action, job_ids, OUT changed): retries, cancels, discards or brings forward those of the jobs that
-- the action applies to. job_ids is a sorted JSON array. Call it inside sqlq_begin.
-- Locks: to cancel or discard, as sqlq_withdraw. Otherwise it waits for the jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_change_jobs;
CREATE PROCEDURE sqlq_change_jobs(p_action VARBINARY(10), p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_claimed INT;

    CASE p_action
    WHEN 'retry' THEN
        CALL sqlq_set_ending('reopened', p_job_ids, NULL, NULL, p_changed);

    WHEN 'cancel' THEN
        CALL sqlq_withdraw(p_job_ids);
        -- ROW_COUNT would leave out a job that was asked to stop before. The lock reads past the caller's snapshot.
        SELECT COUNT(*) INTO v_claimed FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.state = 'claimed' FOR UPDATE /*!80000 OF j */;
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.cancel_requested = TRUE WHERE j.state = 'claimed';
        CALL sqlq_set_ending('cancelled', p_job_ids, NULL, NULL, p_changed);
        SET p_changed = p_changed + v_claimed;

    WHEN 'discard' THEN
        CALL sqlq_withdraw(p_job_ids);
        CALL sqlq_set_ending('discarded', p_job_ids, NULL, NULL, p_changed);

    WHEN 'run_now' THEN
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'ready', j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL, j.run_at = UTC_TIMESTAMP(6)
        WHERE j.due_at IS NOT NULL;
        SET p_changed = ROW_COUNT();
    END CASE;
END;
