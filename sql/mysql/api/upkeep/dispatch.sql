-- CALL sqlq_dispatch(batch_size): makes ready up to batch_size (at most 10,000) scheduled jobs that are due, earliest
-- first. Before that it adds old tallies to the tasks' figures, and does as sqlq_follow_up. Returns one row: dispatched.
-- Locks: as sqlq_fold_tallies and sqlq_follow_up, and then tries the jobs.
DROP PROCEDURE IF EXISTS sqlq_dispatch;
CREATE PROCEDURE sqlq_dispatch(p_batch_size INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_wanted, v_tallies INT;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('jobs per call', v_wanted);
    SET v_wanted = LEAST(p_batch_size, v_wanted);
    CALL sqlq_begin_change(v_own);
    CALL sqlq_size_limit('tallies per dispatch', v_tallies);
    CALL sqlq_fold_oldest(v_own, v_tallies, v_count);
    CALL sqlq_apply_due_overrides(v_own, v_count);
    CALL sqlq_follow_due_notes(v_own, v_count);
    -- MariaDB keeps its lock on the last row read even if that is rejected, so the list ends with an id that no job has.
    SELECT CONCAT('[', GROUP_CONCAT(id), ',0]') INTO v_ids FROM (
        SELECT id FROM sqlq_job_rows FORCE INDEX (to_dispatch) WHERE due_at <= v_now
          /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
        ORDER BY due_at, id LIMIT v_wanted) due;
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_count, v_ids
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.due_at <= v_now FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = 'ready', j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_count AS dispatched;
END;
