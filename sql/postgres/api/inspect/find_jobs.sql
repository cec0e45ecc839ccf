-- sqlq_find_jobs(selection, low_id, high_id, newest_first, page_size): a page of the jobs that pass every filter, among those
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
CREATE OR REPLACE FUNCTION sqlq_find_jobs(selection jsonb, low_id bigint, high_id bigint, newest_first boolean, page_size integer)
RETURNS TABLE (
    id bigint, task text, queue text, state text, priority integer, attempts integer, run_at double precision, args text, error text,
    run_time double precision, started_at double precision, finished_at double precision, process_id bigint,
    is_stopping boolean, is_orphaned boolean, next_id bigint)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_ids bigint[];
    v_next_id bigint;
BEGIN
    SELECT ARRAY(SELECT each FROM unnest(scan.job_ids) each ORDER BY CASE WHEN newest_first THEN -each ELSE each END), scan.next_id
    INTO v_ids, v_next_id FROM sqlq_scans(NULL, selection, low_id, high_id, newest_first) scan;
    RETURN QUERY
    SELECT s.*, coalesce(v_ids[page_size + 1], v_next_id)
    FROM unnest(CASE WHEN v_ids[:page_size] = '{}' THEN ARRAY[0] ELSE v_ids[:page_size] END) page (job_id)
    LEFT JOIN LATERAL (SELECT * FROM sqlq_summaries(page.job_id) LIMIT 1) s ON true;
END $$;
