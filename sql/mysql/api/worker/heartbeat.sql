-- CALL sqlq_heartbeat(process_ids): marks the processes in a JSON array as alive. Returns a row (id) for each one that is
-- still registered; the others were pruned and must stop.
-- Locks: tries each process's row. A locked one is inside sqlq_work, which marks it alive too.
DROP PROCEDURE IF EXISTS sqlq_heartbeat;
CREATE PROCEDURE sqlq_heartbeat(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_free, v_unbroken LONGTEXT CHARSET utf8mb4;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_read_ids(p_ids);
    SELECT CONCAT('[', GROUP_CONCAT(p.id), ']'),
           GROUP_CONCAT(IF(TIMESTAMPDIFF(MICROSECOND, p.heartbeat_at, v_now) / 1e6
                           <= (p.heartbeat_interval + p.alive_threshold) / 2, p.id, NULL))
    INTO v_free, v_unbroken
    FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_processes p FORCE INDEX (PRIMARY) ON p.id = given.id
    FOR UPDATE /*!80000 OF p */ SKIP LOCKED;
    UPDATE JSON_TABLE(v_free, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_processes p FORCE INDEX (PRIMARY) ON p.id = given.id
    SET p.heartbeat_at = v_now, p.steady_since = IF(FIND_IN_SET(p.id, v_unbroken), p.steady_since, v_now);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT p.id FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given JOIN sqlq_processes p ON p.id = given.id;
END;
