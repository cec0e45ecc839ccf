-- sqlq_expire_jobs(page_size, OUT expired): cancels a page of the jobs whose expiry has passed, unless they are running.
-- Locks: tries the jobs and their unique keys.
DROP PROCEDURE IF EXISTS sqlq_expire_jobs;
CREATE PROCEDURE sqlq_expire_jobs(p_page_size INT, OUT p_expired INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_ids, v_absorbing LONGTEXT CHARSET utf8mb4;

    SET p_expired = 0;
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
        SELECT j.id FROM sqlq_terms t FORCE INDEX (to_expire) STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = t.job_id
        WHERE t.expires_at <= v_now AND j.process_id IS NULL  -- A later enqueue that is still to be merged may bring a later expiry.
          AND (SELECT TRUE FROM sqlq_terms twin FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = twin.job_id
               WHERE twin.debounce_line = t.debounce_line AND w.waits_on = 'debounce' LIMIT 1) IS NULL
        ORDER BY t.expires_at LIMIT p_page_size) due;
    IF v_ids IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.expires_at <= v_now AND (j.state IN ('scheduled', 'ready', 'blocked') OR (j.state = 'failed' AND j.keeps_turn))
        FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        CALL sqlq_lock_unique_keys(v_ids, v_absorbing);
        -- With the keys locked, this sees the note of every duplicate that was absorbed.
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        WHERE NOT FIND_IN_SET(id, v_absorbing)
          AND (SELECT TRUE FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = given.id AND n.kind = 'expiry' LIMIT 1) IS NULL;
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.error = IF(j.started_at IS NULL, 'Expired: it did not start in time', 'Expired: its time ran out before another attempt');
        CALL sqlq_change_jobs('cancel', v_ids, TRUE, p_expired);
    END IF;
END;
