-- CALL sqlq_pending(supervisor_id): whether any job that the supervisor's workers serve is due, waiting at a gate
-- or running, or waits for other jobs while any parent or member is under way. Returns one row: pending.
-- Locks: none. One statement, so a job can't slip between two states unseen.
DROP PROCEDURE IF EXISTS sqlq_pending;
CREATE PROCEDURE sqlq_pending(p_supervisor_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    SELECT EXISTS (SELECT 1 FROM sqlq_notes) OR COUNT(*) > 0 AS pending FROM sqlq_serves s
    WHERE s.supervisor_id = p_supervisor_id AND (
        EXISTS (SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_claim)
                WHERE j.state = 'claimed' AND j.queue BETWEEN s.first_name AND s.last_name
                  AND j.priority BETWEEN s.min_priority AND s.max_priority)
        OR EXISTS (SELECT 1 FROM sqlq_job_rows j
                   WHERE (j.state = 'ready' OR j.wait_kind IN ('limit', 'rate', 'suspect', 'producer') OR j.due_at <= v_now
                          -- What a dependent waits for may be with another supervisor's workers.
                          OR (j.wait_kind = 'after' AND EXISTS (
                              SELECT 1 FROM sqlq_job_rows other FORCE INDEX (to_claim) STRAIGHT_JOIN sqlq_serves anyone
                              WHERE other.state IN ('ready', 'claimed', 'blocked', 'scheduled')
                                AND (other.state IN ('ready', 'claimed') OR other.wait_kind IN ('limit', 'rate'))
                                AND (other.is_watched OR other.batch_id IS NOT NULL)
                                AND other.queue BETWEEN anyone.first_name AND anyone.last_name
                                AND other.priority BETWEEN anyone.min_priority AND anyone.max_priority
                                AND other.queue NOT IN (SELECT queue FROM sqlq_pauses))))
                     AND j.queue BETWEEN s.first_name AND s.last_name
                     AND j.priority BETWEEN s.min_priority AND s.max_priority
                     AND j.state IN ('ready', 'blocked', 'scheduled')
                     AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)));
END;
