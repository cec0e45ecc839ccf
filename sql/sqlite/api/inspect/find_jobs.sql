-- find_jobs(selection, low_id, high_id, newest_first, page_size): a page of the jobs that pass every filter, among those
-- whose ids are in a range, ends included. selection is a JSON object with any of these:
--   state, queue, task, batch, waits_on  equal to the job's own
--   error          found in the first line of its latest error
--   error_class    equal to that line up to its first colon, as sqlq_list_failures groups them
--   text           found in its task, its arguments or that line, whatever the case of the letters A to Z
--   since, until   seconds since 1970, ends included: when it ended, or else last started, or else was enqueued
--   args           an object of arguments that it has, by name or by position. Text also matches a number that is written so.
--   ids            an array of ids, which has its own
--   positions      for each task, the positions of its parameters by their names, in place of those that are published
-- A row has the columns of sqlq_list_jobs, then the start of args, the error's first line, run_time, started_at, finished_at,
-- process_id, is_stopping, is_orphaned and next_id. A call reads up to 10,000 jobs, so it may find none and yet go on:
-- there is then one row, which is null but for next_id. That is the next call's low_id or high_id, or null at the end.
-- Locks: none.

-- statement: read
WITH scan AS MATERIALIZED (SELECT reply FROM sqlq_scans WHERE request = json_array(json_object(
    'action', NULL, 'selection', :selection || '', 'low_id', :low_id, 'high_id', :high_id, 'newest_first', :newest_first))
), page AS MATERIALIZED (
    SELECT value AS id FROM scan, json_each(reply, '$.job_ids') ORDER BY iif(:newest_first, -value, value) LIMIT :page_size + 1
)
SELECT s.*, coalesce((SELECT id FROM page LIMIT 1 OFFSET :page_size), (SELECT reply ->> 'next_id' FROM scan)) AS next_id
FROM (SELECT * FROM (SELECT id FROM page LIMIT :page_size) UNION ALL SELECT NULL WHERE NOT EXISTS (SELECT 1 FROM page) LIMIT -1) given
LEFT JOIN sqlq_summaries s ON s.id = given.id ORDER BY iif(:newest_first, -given.id, given.id);
