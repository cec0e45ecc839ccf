-- CALL sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- Returns one row: changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_run_now;
CREATE PROCEDURE sqlq_run_now(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    UPDATE JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = 'ready', j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL, j.run_at = UTC_TIMESTAMP(6) WHERE j.due_at IS NOT NULL;
    SET v_changed = ROW_COUNT();
    CALL sqlq_end(v_own, TRUE);
    SELECT v_changed AS changed;
END;
