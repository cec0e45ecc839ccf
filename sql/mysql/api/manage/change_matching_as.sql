-- CALL sqlq_change_matching_as(who, action, selection, low_id, high_id): does as sqlq_change_matching. A cancel notes who made it, as
-- sqlq_cancel_as does, unless who is null.
-- Locks: to cancel or discard, waits for the matching jobs' unique keys. Then waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_change_matching_as;
CREATE PROCEDURE sqlq_change_matching_as(
    p_who LONGTEXT CHARSET utf8mb4, p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_changed INT DEFAULT 1000;
    DECLARE v_frees_keys BOOLEAN DEFAULT p_action IN ('cancel', 'discard');
    DECLARE v_condition, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_next_id, v_held_up_id BIGINT;
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    -- The page is chosen without locks, so that jobs which don't match are never held or waited for.
    CALL sqlq_scans(COALESCE(p_action, ''), p_selection, p_low_id, p_high_id, FALSE, v_condition, v_ids, v_next_id);
    IF JSON_LENGTH(v_ids) > v_most_changed THEN
        SET v_next_id = JSON_UNQUOTE(JSON_EXTRACT(v_ids, CONCAT('$[', v_most_changed, ']')));
        SET v_ids = CONCAT(SUBSTRING_INDEX(v_ids, ',', v_most_changed), ']');
    END IF;

    IF v_frees_keys THEN
        CALL sqlq_hold_unique_keys(v_ids, TRUE, v_held_up_id);
    END IF;
    CALL sqlq_keep_matching(
        CONCAT('JSON_TABLE(''', v_ids, ''', ''$[*]'' COLUMNS (id BIGINT PATH ''$'')) given ',
               'STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE j.id = given.id'),
        v_condition, TRUE, v_ids);

    -- A job may have got its key since, and a producer may hold that. The next call waits for it, with no job in hand.
    -- A caller's transaction keeps its jobs from call to call, and its snapshot may show a key that is long gone.
    IF v_frees_keys AND v_own THEN
        CALL sqlq_hold_unique_keys(v_ids, FALSE, v_held_up_id);
    END IF;
    IF v_held_up_id IS NOT NULL THEN
        SELECT CONCAT('[', COALESCE(GROUP_CONCAT(id ORDER BY id), ''), ']'), v_held_up_id INTO v_ids, v_next_id
        FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given WHERE id < v_held_up_id;
    END IF;
    CALL sqlq_sign_cancels(v_ids, IF(p_action = 'cancel', p_who, NULL));
    CALL sqlq_change_jobs(p_action, v_ids, v_own, v_changed);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_changed AS changed, v_next_id AS next_id;
END;
