-- sqlq_change_jobs(action, job_ids, own, OUT changed): retries, restarts, cancels, discards or brings forward those of the
-- jobs that the action applies to. A batch's members are left to a note.
-- MySQL: job_ids is a sorted JSON array. Call it inside sqlq_begin, which gives own. The operations that take ids call it
-- through sqlq_change_as, below.
-- Locks: to cancel or discard, as sqlq_withdraw. Otherwise it waits for the jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_change_jobs;
CREATE PROCEDURE sqlq_change_jobs(p_action VARBINARY(10), p_job_ids LONGTEXT CHARSET utf8mb4, p_own BOOLEAN, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_asked INT DEFAULT 0;
    DECLARE v_notes, v_to_stop, v_batch_ids, v_to_keep, v_expiring, v_holders, v_long LONGTEXT CHARSET utf8mb4;

    CASE
    WHEN p_action IN ('retry', 'restart') THEN
        -- Only the jobs that this locks go on. Another could fail halfway through, and reopen without its batch being told.
        SELECT CONCAT('[', GROUP_CONCAT(IF(j.task = 'pysqlq.batch' AND NOT (j.state = 'blocked' AND j.cancel_requested),
                                           JSON_ARRAY(j.id, IF(p_action = 'retry', IF(j.state = 'cancelled', 'restore', 'retry'),
                                                               IF(j.state = 'cancelled', 'reset', 'restart'))), NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.state = 'blocked' AND NOT j.cancel_requested, j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.expires_at IS NULL, NULL, j.id)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.expires_at IS NOT NULL AND j.state = 'failed' AND j.keeps_turn, j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.is_long, j.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(j.id), ']')
        INTO v_notes, v_batch_ids, v_expiring, v_holders, v_long, p_job_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.state IN ('failed', 'cancelled') OR j.wait_kind = 'members' FOR UPDATE /*!80000 OF j */;
        IF v_notes IS NOT NULL THEN
            INSERT INTO sqlq_notes (subject_id, kind)
            SELECT * FROM JSON_TABLE(v_notes, '$[*]' COLUMNS (id BIGINT PATH '$[0]', kind VARCHAR(10) PATH '$[1]')) given;
            -- A batch that has not ended is retried too, and counts if a member has failed.
            SELECT COUNT(*) INTO v_asked FROM JSON_TABLE(v_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_batches b ON b.id = given.id WHERE b.failed > 0;
        END IF;
        IF p_action = 'restart' THEN
            CALL sqlq_forget_steps(v_long);
            CALL sqlq_drop_signals(p_job_ids);  -- A job is marked as long only once its signal's note has been followed.
        ELSEIF v_long IS NOT NULL THEN
            UPDATE JSON_TABLE(v_long, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id SET l.expires_at = NULL;
        END IF;
        IF v_expiring IS NOT NULL THEN
            UPDATE JSON_TABLE(v_expiring, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.expires_at = NULL;
            UPDATE JSON_TABLE(v_holders, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id SET t.expires_at = NULL;
        END IF;
        CALL sqlq_set_ending('reopened', p_job_ids, NULL, NULL, p_changed);
        SET p_changed = p_changed + v_asked;

    WHEN p_action = 'cancel' THEN
        CALL sqlq_withdraw(p_job_ids);
        -- The lock reads past the caller's snapshot.
        SELECT CONCAT('[', GROUP_CONCAT(IF(j.state = 'claimed' OR j.wait_kind = 'members', j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'members', j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'retry', j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'members', NULL, j.id)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.state = 'failed' AND j.keeps_turn, j.id, NULL)), ']')
        INTO v_to_stop, v_batch_ids, v_to_keep, p_job_ids, v_holders FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
        UPDATE JSON_TABLE(v_to_stop, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.cancel_requested = TRUE;
        -- A job that was cancelled because of a parent will now stay so, whatever becomes of that.
        UPDATE JSON_TABLE(v_to_keep, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.wait_kind = NULL, j.waits_on = NULL;
        INSERT INTO sqlq_notes (kind, subject_id) SELECT 'cancel', id FROM JSON_TABLE(v_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        IF v_holders IS NOT NULL THEN  -- A failed job that holds its key is no longer counted as failed, so that it can end again.
            INSERT INTO sqlq_notes (kind, subject_id, failed) SELECT 'count', j.batch_id, -COUNT(*) FROM JSON_TABLE(v_holders, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.batch_id IS NOT NULL GROUP BY j.batch_id;
            UPDATE JSON_TABLE(v_holders, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.state = 'blocked';
        END IF;
        CALL sqlq_set_ending('cancelled', p_job_ids, NULL, NULL, p_changed);
        SET p_changed = p_changed + COALESCE(JSON_LENGTH(v_to_stop), 0);

    WHEN p_action = 'discard' THEN
        CALL sqlq_withdraw(p_job_ids);
        IF NOT p_own THEN
            CALL sqlq_untie_jobs(p_job_ids, TRUE);
        END IF;
        CALL sqlq_set_ending('discarded', p_job_ids, NULL, NULL, p_changed);

    WHEN p_action = 'run_now' THEN
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given  -- A sleep ends, and any other wait times out.
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id AND j.wait_kind IN ('sleep', 'signal', 'join') AND j.due_at IS NOT NULL
        STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = j.id
        STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = j.id AND s.name = IF(j.wait_kind = 'join', l.awaited_join, SUBSTRING(j.waits_on, LENGTH(j.wait_kind) + 2))
        SET s.due_at = UTC_TIMESTAMP(6);
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'ready', j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL, j.run_at = UTC_TIMESTAMP(6)
        WHERE j.due_at IS NOT NULL;
        SET p_changed = ROW_COUNT();
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given  -- These become ready as they are merged.
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.run_at = UTC_TIMESTAMP(6) WHERE j.wait_kind = 'debounce';
        SELECT p_changed + COUNT(DISTINCT j.id) INTO p_changed FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.wait_kind = 'debounce';
    END CASE;
END;

-- sqlq_change_as(who, action, ids): checks a caller's JSON array of ids, and changes those jobs all together or not at all.
-- who is null, or the name that a cancel is signed with. Returns one row: changed.
-- Locks: as sqlq_change_jobs.
DROP PROCEDURE IF EXISTS sqlq_change_as;
CREATE PROCEDURE sqlq_change_as(p_who LONGTEXT CHARSET utf8mb4, p_action VARBINARY(10), p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_resolve_ids(p_ids);
    IF p_who IS NOT NULL THEN
        CALL sqlq_withdraw(p_ids);  -- This takes the locks in their proper order.
        CALL sqlq_sign_cancels(p_ids, p_who);
    END IF;
    CALL sqlq_change_jobs(p_action, p_ids, v_own, v_changed);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_changed AS changed;
END;
