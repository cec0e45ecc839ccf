-- CALL sqlq_pending(supervisor_id): whether any job that the supervisor's workers serve is due, waiting at a gate
-- or running, or waits for other jobs while any parent, member or ordered job is under way. A job at a gate that is set to 0
-- counts as one in a paused queue does.
-- A draining worker serves nothing, but the jobs that it holds count.
-- Returns one row: pending.
-- Locks: none. One statement, so a job can't slip between two states unseen.
DROP PROCEDURE IF EXISTS sqlq_pending;
CREATE PROCEDURE sqlq_pending(p_supervisor_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    SELECT CASE
        -- A note that locks have put off for ten seconds waits for an open transaction, whose jobs would not count either.
        WHEN EXISTS (SELECT 1 FROM sqlq_notes WHERE tries < 30) THEN TRUE
        WHEN EXISTS (
            SELECT 1 FROM sqlq_processes p STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (to_serve)
            WHERE p.supervisor_id = p_supervisor_id AND p.is_draining AND j.state = 'claimed' AND j.process_id = p.id) THEN TRUE
        WHEN EXISTS (
            SELECT 1 FROM sqlq_terms t FORCE INDEX (to_expire) STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = t.job_id
            WHERE t.expires_at <= v_now AND j.process_id IS NULL) THEN TRUE
        WHEN EXISTS (
            SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_serve) STRAIGHT_JOIN sqlq_serves s
            WHERE j.state IN ('ready', 'claimed') AND s.supervisor_id = p_supervisor_id
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
              AND (j.state = 'claimed' OR j.queue NOT IN (SELECT queue FROM sqlq_pauses))) THEN TRUE
        WHEN EXISTS (
            SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_promote) STRAIGHT_JOIN sqlq_serves s
            WHERE (j.waits_on LIKE 'limit:%' OR j.waits_on LIKE 'rate:%' OR j.waits_on IN ('empty worker', 'open transaction'))
              AND (SELECT TRUE FROM sqlq_closed_gates c WHERE c.id = j.id LIMIT 1) IS NULL
              AND s.supervisor_id = p_supervisor_id AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority) THEN TRUE
        WHEN EXISTS (
            SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_dispatch) STRAIGHT_JOIN sqlq_serves s
            WHERE j.due_at <= v_now AND s.supervisor_id = p_supervisor_id AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority) THEN TRUE
        -- What a dependent waits for may be with another supervisor's workers.
        ELSE EXISTS (
            SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_promote) STRAIGHT_JOIN sqlq_serves s
            WHERE (j.waits_on LIKE 'job:%' OR j.waits_on LIKE 'order:%')
              AND s.supervisor_id = p_supervisor_id AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)
        AND EXISTS (
            SELECT 1 FROM sqlq_job_rows j STRAIGHT_JOIN sqlq_serves s
            WHERE (j.state IN ('ready', 'claimed') OR j.waits_on LIKE 'limit:%' OR j.waits_on LIKE 'rate:%')
              AND j.state IN ('scheduled', 'ready', 'blocked', 'claimed') AND (j.is_watched OR j.batch_id IS NOT NULL OR j.order_key IS NOT NULL)
              AND (j.waits_on IS NULL OR (SELECT TRUE FROM sqlq_closed_gates c WHERE c.id = j.id LIMIT 1) IS NULL)
              AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)
    END AS pending;
END;
