-- count_matching(action, selection, low_id, high_id): the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, their number; job_ids, a JSON array
-- in no order; and next_id, which is the next call's low_id, or null at the end.
-- Locks: none.

-- statement: read
WITH scan AS MATERIALIZED (SELECT reply FROM sqlq_scans WHERE request = json_array(json_object(
    'action', :action, 'selection', :selection || '', 'low_id', :low_id, 'high_id', :high_id)))
SELECT json_array_length(reply, '$.job_ids') AS jobs, reply ->> 'job_ids' AS job_ids, reply ->> 'next_id' AS next_id FROM scan;
