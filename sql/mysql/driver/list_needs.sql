-- CALL sqlq_list_needs(supervisor_id): what the supervisor should see to, as rows (need, process_id):
--   'spare'  suspects wait that this worker of the supervisor's would otherwise serve
--   'prune'  this process has stopped its heartbeats
--   'drain'  the supervisor itself is draining
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_needs;
CREATE PROCEDURE sqlq_list_needs(p_supervisor_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT 'spare' AS need, s.process_id FROM sqlq_serves s JOIN sqlq_processes p ON p.id = s.process_id
    WHERE p.supervisor_id = p_supervisor_id AND p.suspects = 'never' AND EXISTS (
        SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_promote)
        WHERE j.waits_on = 'empty worker' AND j.queue BETWEEN s.first_name AND s.last_name
          AND j.priority BETWEEN s.min_priority AND s.max_priority AND j.queue NOT IN (SELECT queue FROM sqlq_pauses))
    UNION
    SELECT 'prune', id FROM sqlq_prunable WHERE caller_id = p_supervisor_id
    UNION
    SELECT 'drain', id FROM sqlq_processes WHERE id = p_supervisor_id AND is_draining;
END;
