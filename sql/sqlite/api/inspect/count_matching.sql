-- count_matching(action, selection, low_id, high_id): counts the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, first_id, last_id, latest_at and
-- next_id. latest_at is the least "until" that would keep them all, and next_id is the next call's low_id, or null at the end.
-- Locks: none.

-- statement: read
WITH scan AS MATERIALIZED (SELECT reply FROM sqlq_scans WHERE request = json_array(json_object(
    'action', :action, 'selection', :selection || '', 'low_id', :low_id, 'high_id', :high_id)))
SELECT count(*) AS jobs, min(j.id) AS first_id, max(j.id) AS last_id, max(coalesce(j.finished_at, j.created_at)) AS latest_at,
       (SELECT reply ->> 'next_id' FROM scan) AS next_id
FROM scan, json_each(reply, '$.job_ids') given CROSS JOIN sqlq_job_rows j ON j.id = given.value;
