-- list_backlogs(cap): what sqlq_list_queues can't tell from the states. A row has queue, kind, jobs and oldest_wait in seconds.
--   'overdue'   scheduled jobs whose time has come, and that no dispatcher has made ready
--   'held'      jobs that are due, but wait in a line, or for a worker or a dispatcher to look at them
--   'stranded'  ready jobs in a queue that live workers list, at a priority that none of those takes
--   'declared'  a queue that the published rules name, with no count
-- For the first two kinds it reads about cap jobs.
-- Locks: none.

-- statement: read
SELECT queue, kind, count(*) AS jobs, now - min(since) AS oldest_wait FROM sqlq_clock, (
    SELECT * FROM (SELECT queue, iif(state = 'scheduled', 'overdue', 'held') AS kind, due_at AS since FROM sqlq_job_rows
                   WHERE due_at <= (SELECT now FROM sqlq_clock) ORDER BY due_at LIMIT :cap)
    UNION ALL SELECT * FROM (
        SELECT queue, 'held', max(run_at, created_at) FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'rate', 'order', 'suspect', 'producer', 'debounce') LIMIT :cap)
    UNION ALL SELECT * FROM (SELECT queue, 'held', max(run_at, created_at) FROM sqlq_job_rows WHERE waits_on = 'after' LIMIT :cap))
WHERE since <= now GROUP BY queue, kind
UNION ALL
SELECT queue, 'stranded', sum(jobs), NULL FROM (
    SELECT queue, priority, count(*) AS jobs FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim WHERE state = 'ready' GROUP BY queue, priority
    LIMIT iif(EXISTS (SELECT 1 FROM sqlq_live_ranges WHERE min_priority > -2147483648 OR max_priority < 2147483647), -1, 0))
WHERE (SELECT max(priority BETWEEN min_priority AND max_priority) FROM sqlq_live_ranges WHERE queue BETWEEN first_name AND last_name) = 0
GROUP BY queue
UNION ALL
SELECT name, 'declared', 0, NULL FROM (
    SELECT name FROM sqlq_queues UNION SELECT coalesce(t.queue, s.default_queue_name) FROM sqlq_tasks t, sqlq_settings s
    WHERE t.name IN (SELECT task FROM sqlq_declared));
