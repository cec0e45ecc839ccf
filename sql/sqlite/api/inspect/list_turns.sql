-- list_turns(order_key): that key or, given null, up to 100 at which jobs wait or a failed job is first, the latter first.
-- Each row has the job whose turn it is, and the number of jobs behind it.
-- Locks: none.

-- statement: read
SELECT keys.order_key, j.id AS job_id, j.task, j.queue, j.state, keys.waiters FROM (
    SELECT order_key, count(*) - 1 AS waiters, min(id) FILTER (WHERE place = 0) AS holder_id FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order
    WHERE place IS NOT NULL AND order_key BETWEEN coalesce(:order_key, '') AND coalesce(:order_key, char(1114111)) GROUP BY order_key) keys
CROSS JOIN sqlq_job_rows j ON j.id = keys.holder_id
WHERE :order_key IS NOT NULL OR keys.waiters > 0 OR j.state = 'failed'
ORDER BY j.state <> 'failed', keys.waiters DESC, keys.order_key LIMIT 100;
