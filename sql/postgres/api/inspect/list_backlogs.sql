-- sqlq_list_backlogs(cap): what sqlq_list_queues can't tell from the states. A row has queue, kind, jobs and oldest_wait in seconds.
--   'overdue'   scheduled jobs whose time has come, and that no dispatcher has made ready
--   'held'      jobs that are due, but wait in a line, or for a worker or a dispatcher to look at them
--   'stranded'  ready jobs in a queue that live workers list, at a priority that none of those takes
--   'declared'  a queue that the published rules name, with no count
-- For the first two kinds it reads about cap jobs.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_backlogs(cap integer)
RETURNS TABLE (queue text, kind text, jobs bigint, oldest_wait double precision)
LANGUAGE sql SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
    WITH clock AS MATERIALIZED (SELECT sqlq_now() AS now), ranges AS MATERIALIZED (SELECT * FROM sqlq_live_ranges())
    SELECT queue, kind, count(*), date_part('epoch', (SELECT now FROM clock) - min(since)) FROM (
        (SELECT queue, CASE state WHEN 'scheduled' THEN 'overdue' ELSE 'held' END AS kind, due_at AS since FROM sqlq_job_rows
         WHERE generation = ANY (sqlq_live_generations('scheduled')) AND due_at <= (SELECT now FROM clock) ORDER BY generation, due_at LIMIT cap)
        UNION ALL
        (SELECT queue, 'held', greatest(run_at, created_at) FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'rate', 'order', 'suspect', 'producer', 'debounce') LIMIT cap)
        UNION ALL
        (SELECT queue, 'held', greatest(run_at, created_at) FROM sqlq_job_rows WHERE waits_on = 'after' LIMIT cap)
        UNION ALL
        SELECT j.queue, 'held', n.due_at FROM (
            SELECT * FROM sqlq_notes WHERE generation = ANY (sqlq_live_generations('notes')) ORDER BY generation, due_at LIMIT cap) n,
            LATERAL (SELECT queue, wait_kind FROM sqlq_job_rows WHERE id = n.subject_id AND n.kind = 'signal' LIMIT 1) j
        WHERE j.wait_kind = 'signal') waiting
    WHERE since <= (SELECT now FROM clock) GROUP BY queue, kind
    UNION ALL
    SELECT queue, 'stranded', sum(jobs)::bigint, NULL FROM (
        SELECT queue, priority, count(*) AS jobs FROM sqlq_job_rows
        WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready'))
          AND EXISTS (SELECT FROM ranges WHERE min_priority > -2147483648 OR max_priority < 2147483647)
        GROUP BY queue, priority) line
    WHERE (SELECT NOT bool_or(priority BETWEEN min_priority AND max_priority) FROM ranges WHERE queue BETWEEN first_name AND last_name)
    GROUP BY queue
    UNION ALL
    SELECT name, 'declared', 0, NULL FROM (
        SELECT name FROM sqlq_queues UNION SELECT coalesce(t.queue, s.default_queue_name) FROM sqlq_tasks t, sqlq_settings s
        WHERE t.name IN (SELECT task FROM sqlq_declared)) names
$$;
