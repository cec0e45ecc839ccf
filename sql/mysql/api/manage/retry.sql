-- CALL sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- Returns one row: changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_retry;
CREATE PROCEDURE sqlq_retry(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    UPDATE JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = 'ready', j.attempts = 0, j.crashes = 0, j.lone_crashes = 0, j.cancel_requested = FALSE,
        j.run_at = UTC_TIMESTAMP(6), j.started_at = NULL, j.finished_at = NULL, j.unknown_since = NULL
    WHERE j.state IN ('failed', 'cancelled');
    SET v_changed = ROW_COUNT();
    CALL sqlq_end(v_own, TRUE);
    SELECT v_changed AS changed;
END;
