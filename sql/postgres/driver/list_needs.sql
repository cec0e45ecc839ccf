-- sqlq_list_needs(supervisor_id): what the supervisor should see to, as rows (need, process_id):
--   'spare'  suspects wait that this worker of the supervisor's would otherwise serve
--   'prune'  this process has stopped its heartbeats
--   'drain'  the supervisor itself is draining
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_needs(supervisor_id bigint) RETURNS TABLE (need text, process_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT 'spare', p.id FROM sqlq_processes p
    WHERE p.supervisor_id = sqlq_list_needs.supervisor_id AND p.suspects = 'never' AND EXISTS (
        SELECT FROM sqlq_job_rows j WHERE j.wait_kind = 'suspect' AND sqlq_serves(p.id, j.queue, j.priority))
    UNION ALL
    SELECT 'prune', silent.id FROM sqlq_prunable(sqlq_list_needs.supervisor_id) silent
    UNION ALL
    SELECT 'drain', id FROM sqlq_processes WHERE id = sqlq_list_needs.supervisor_id AND is_draining;
END $$;
