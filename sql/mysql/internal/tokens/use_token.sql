-- sqlq_use_token(process_id, job_id, result): the body of sqlq_complete.
-- Locks: the claim's token, which workers only ever try.
DROP PROCEDURE IF EXISTS sqlq_use_token;
CREATE PROCEDURE sqlq_use_token(p_process_id BIGINT, p_job_id BIGINT, p_result LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_found INT;
    -- A refusal alone would leave the caller free to commit its writes.
    DECLARE EXIT HANDLER FOR SQLSTATE '45000' BEGIN CALL sqlq_transaction('rollback'); RESIGNAL; END;

    IF p_result IS NOT NULL THEN
        CALL sqlq_check_value(p_result, 'the result');
    END IF;
    -- The token is read plainly first, as looking for a missing row to update would lock its gap against claims.
    SELECT COUNT(*) INTO v_found FROM sqlq_tokens WHERE job_id = p_job_id AND process_id = p_process_id;
    IF v_found > 0 THEN
        /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
        UPDATE sqlq_tokens SET is_completed = TRUE, result = p_result WHERE job_id = p_job_id AND process_id = p_process_id AND NOT is_completed;
        SET v_found = ROW_COUNT();
    END IF;
    IF v_found = 0 THEN
        CALL sqlq_refuse('the job has been completed, or this run no longer holds it, or the transaction is older than the run');
    END IF;
END;
