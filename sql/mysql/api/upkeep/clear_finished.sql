-- CALL sqlq_clear_finished(older_than, batch_size): deletes up to batch_size (at most 10,000) jobs that succeeded at least
-- older_than seconds ago. It leaves a job with steps for a later call once those before it have as many steps as one job
-- may. Returns one row: cleared.
-- MySQL: it then does as sqlq_follow_up.
-- Locks: tries the rows, and as sqlq_follow_up.
DROP PROCEDURE IF EXISTS sqlq_clear_finished;
CREATE PROCEDURE sqlq_clear_finished(p_older_than DOUBLE, p_batch_size INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_cutoff DATETIME(6) DEFAULT UTC_TIMESTAMP(6) - INTERVAL ROUND(p_older_than * 1e6) MICROSECOND;
    DECLARE v_wanted, v_most_steps INT;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_count, v_followed INT;
    DECLARE v_own, v_any_long BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('jobs per call', v_wanted);
    SET v_wanted = LEAST(p_batch_size, v_wanted);
    CALL sqlq_begin_change(v_own);
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
        SELECT id FROM sqlq_job_rows FORCE INDEX (to_clear)
        WHERE succeeded_at <= v_cutoff
          /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
        ORDER BY succeeded_at LIMIT v_wanted) old_jobs;
    SELECT CONCAT('[', GROUP_CONCAT(j.id), ']'), MAX(j.is_long) INTO v_ids, v_any_long
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    IF v_any_long THEN
        CALL sqlq_size_limit('steps', v_most_steps);
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
            SELECT given.id, SUM(l.steps) OVER (ORDER BY given.id) - l.steps AS steps_before FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            LEFT JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id) counted
        WHERE (steps_before >= v_most_steps) IS NOT TRUE;
    END IF;
    CALL sqlq_delete_jobs(v_ids, v_count);
    CALL sqlq_follow_due_notes(v_own, v_followed);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_count AS cleared;
END;
