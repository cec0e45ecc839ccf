-- CALL sqlq_find_jobs(selection, low_id, high_id, newest_first, page_size): a page of the jobs that pass every filter, among those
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
DROP PROCEDURE IF EXISTS sqlq_find_jobs;
CREATE PROCEDURE sqlq_find_jobs(
    p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT, p_newest_first BOOLEAN, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_condition, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_next_id BIGINT;

    CALL sqlq_scans(NULL, p_selection, p_low_id, p_high_id, p_newest_first, v_condition, v_ids, v_next_id);
    IF JSON_LENGTH(v_ids) > p_page_size THEN
        SET v_next_id = JSON_UNQUOTE(JSON_EXTRACT(v_ids, CONCAT('$[', IF(p_newest_first, JSON_LENGTH(v_ids) - p_page_size - 1, p_page_size), ']')));
        SET v_ids = IF(p_newest_first, CONCAT('[', SUBSTRING_INDEX(v_ids, ',', -p_page_size)), CONCAT(SUBSTRING_INDEX(v_ids, ',', p_page_size), ']'));
    END IF;
    SELECT s.*, v_next_id AS next_id FROM JSON_TABLE(IF(v_ids = '[]', '[0]', v_ids), '$[*]' COLUMNS (id BIGINT PATH '$')) given
    LEFT JOIN sqlq_summaries s ON s.id = given.id ORDER BY IF(p_newest_first, -given.id, given.id);
END;
