-- sqlq_list_waiting_tasks(cap): a row for each task that has ready, scheduled or blocked jobs, with their number
-- and their lowest and highest ids. It reads about cap jobs in each of those states, and the newest cap jobs of all,
-- so if the numbers add up to cap or more, there may be other jobs and other tasks.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_waiting_tasks(cap integer)
RETURNS TABLE (task text, jobs bigint, first_id bigint, last_id bigint)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
    SELECT task, count(*), min(id), max(id) FROM (
        (SELECT id, task, state FROM sqlq_job_rows
         WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready')) ORDER BY generation, queue, priority, fair_key, id LIMIT cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows
               WHERE generation = ANY (sqlq_live_generations('scheduled')) AND due_at IS NOT NULL ORDER BY generation, due_at LIMIT cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows
               WHERE wait_kind IN ('limit', 'rate', 'order', 'debounce', 'signal', 'suspect', 'after', 'join', 'members') LIMIT cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows ORDER BY id DESC LIMIT cap)) seen
    WHERE state IN ('ready', 'scheduled', 'blocked') GROUP BY task ORDER BY task
$$;
