-- CALL sqlq_list_backlogs(cap): what sqlq_list_queues can't tell from the states. A row has queue, kind, jobs and oldest_wait in seconds.
--   'overdue'   scheduled jobs whose time has come, and that no dispatcher has made ready
--   'held'      jobs that are due, but wait in a line, or for a worker or a dispatcher to look at them
--   'stranded'  ready jobs in a queue that live workers list, at a priority that none of those takes
--   'declared'  a queue that the published rules name, with no count
-- For the first two kinds it reads about cap jobs.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_backlogs;
CREATE PROCEDURE sqlq_list_backlogs(p_cap INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_any_range BOOLEAN;

    SELECT COUNT(*) > 0 INTO v_any_range FROM sqlq_live_ranges WHERE min_priority > -2147483648 OR max_priority < 2147483647;
    SELECT CONVERT(name USING utf8mb4) AS queue, kind, CAST(jobs AS SIGNED) AS jobs, oldest_wait FROM (
        SELECT queue AS name, kind, COUNT(*) AS jobs, TIMESTAMPDIFF(MICROSECOND, MIN(since), v_now) / 1e6 AS oldest_wait FROM (
            (SELECT queue, IF(state = 'scheduled', 'overdue', 'held') AS kind, due_at AS since FROM sqlq_job_rows FORCE INDEX (to_dispatch)
             WHERE due_at <= v_now ORDER BY due_at LIMIT p_cap)
            UNION ALL
            SELECT queue, 'held', since FROM (
                SELECT queue, wait_kind, waits_on, GREATEST(run_at, created_at) AS since FROM sqlq_job_rows FORCE INDEX (to_promote)
                WHERE waits_on IS NOT NULL LIMIT p_cap) in_line
            WHERE wait_kind IN ('limit', 'rate', 'order', 'suspect', 'producer', 'debounce') OR waits_on = 'after'
            UNION ALL
            SELECT j.queue, 'held', n.due_at FROM (SELECT kind, subject_id, due_at FROM sqlq_notes ORDER BY due_at LIMIT p_cap) n
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = n.subject_id WHERE n.kind = 'signal' AND j.wait_kind = 'signal') waiting
        WHERE since <= v_now GROUP BY queue, kind
        UNION ALL
        SELECT queue, 'stranded', SUM(jobs), NULL FROM (
            SELECT queue, priority, COUNT(*) AS jobs FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE v_any_range AND state = 'ready' GROUP BY queue, priority) line
        WHERE (SELECT MAX(line.priority BETWEEN r.min_priority AND r.max_priority) FROM sqlq_live_ranges r
               WHERE line.queue BETWEEN r.first_name AND r.last_name) = 0
        GROUP BY queue
        UNION ALL
        SELECT name, 'declared', 0, NULL FROM (
            SELECT name FROM sqlq_queues UNION SELECT COALESCE(t.queue, s.default_queue_name) FROM sqlq_tasks t, sqlq_settings s
            WHERE t.name IN (SELECT task FROM sqlq_declared)) names) found;
END;
