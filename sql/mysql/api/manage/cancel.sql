-- CALL sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on,
-- and ends cancelled unless it succeeds. Returns one row: changed.
-- Locks: as sqlq_withdraw.
DROP PROCEDURE IF EXISTS sqlq_cancel;
CREATE PROCEDURE sqlq_cancel(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_claimed, v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_withdraw(p_ids);
    SELECT COUNT(*) INTO v_claimed FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.state = 'claimed';
    UPDATE JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.cancel_requested = TRUE WHERE j.state = 'claimed';
    CALL sqlq_set_ending('cancelled', p_ids, NULL, NULL, v_changed);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_claimed + v_changed AS changed;
END;
