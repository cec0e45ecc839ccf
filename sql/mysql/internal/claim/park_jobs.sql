-- sqlq_park_jobs(stopped, absorbing): takes jobs that sqlq_admit_jobs refused out of the claims' way. Each stopped job
-- becomes a waiter at its full gate, or is discarded if that is its task's limit and the task says so. A job that resumes
-- its steps is never discarded, since its work is half done. Nor is one that a throttle or a gate at 0 has ever held.
-- MySQL: jobs whose unique keys an open transaction relies on stay ready, unless there are enough to slow every claim. Then
-- they are put off, for longer the older they are.
-- Locks: none beyond the jobs and the full gates, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_park_jobs;
CREATE PROCEDURE sqlq_park_jobs(p_stopped LONGTEXT CHARSET utf8mb4, p_absorbing LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_stopped LONGTEXT CHARSET utf8mb4 DEFAULT CONCAT('[', p_stopped, ']');
    DECLARE v_absorbing LONGTEXT CHARSET utf8mb4 DEFAULT CONCAT('[', p_absorbing, ']');
    DECLARE v_held, v_discarded LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    UPDATE JSON_TABLE(v_stopped, '$[*]' COLUMNS (id BIGINT PATH '$[0]', gate VARCHAR(1040) CHARSET ascii PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.waits_on = UNHEX(given.gate), j.wait_kind = SUBSTRING_INDEX(UNHEX(given.gate), ':', 1),
        j.state = IF(LEFT(UNHEX(given.gate), 5) = 'rate:', 'scheduled', 'blocked');
    IF JSON_LENGTH(v_absorbing) >= 100 THEN
        UPDATE JSON_TABLE(v_absorbing, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'scheduled', j.wait_kind = 'producer', j.waits_on = 'open transaction', j.due_at = v_now + INTERVAL GREATEST(
                LEAST(TIMESTAMPDIFF(MICROSECOND, GREATEST(j.run_at, j.created_at), v_now) DIV 2, 15000000), 1000000) MICROSECOND;
    END IF;
    CALL sqlq_pass_on_places(JSON_MERGE_PRESERVE(COALESCE(JSON_EXTRACT(v_stopped, '$[*][0]'), '[]'), COALESCE(v_absorbing, '[]')));
    SELECT COUNT(*) INTO v_count FROM sqlq_tasks WHERE limit_discards;
    IF v_count > 0 THEN
        SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_held FROM JSON_TABLE(v_stopped, '$[*]' COLUMNS (id BIGINT PATH '$[0]')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id STRAIGHT_JOIN sqlq_tasks t ON t.name = j.task
        WHERE t.limit_discards AND (j.waits_on LIKE 'limit:pysqlq.%' OR (SELECT TRUE FROM sqlq_closed_gates c WHERE c.id = j.id LIMIT 1));
        UPDATE JSON_TABLE(v_held, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.was_held = TRUE;
        SELECT CONCAT('[', GROUP_CONCAT(j.id ORDER BY j.id), ']') INTO v_discarded
        FROM JSON_TABLE(v_stopped, '$[*]' COLUMNS (id BIGINT PATH '$[0]')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id STRAIGHT_JOIN sqlq_tasks t ON t.name = j.task
        WHERE t.limit_discards AND NOT (j.is_long AND j.started_at IS NOT NULL) AND j.waits_on = CONCAT('limit:', COALESCE(t.limit_key, j.limit_key))
          AND NOT j.was_held;
    END IF;
    IF v_discarded IS NOT NULL THEN
        CALL sqlq_change_jobs('discard', v_discarded, TRUE, v_count);
    END IF;
END;
