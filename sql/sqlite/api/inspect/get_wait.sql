-- get_wait(job_id): what keeps a job from running. It gives no row if the job is running, has ended or is gone.
-- wait_kind is one of these, and waits_on names the gate of the first two:
--   'limit', 'rate'  a place at a gate, also for a ready job whose gate is set to 0
--   'after'          its parents to end, of which waits_on may name one
--   'members'        the members of this batch to end
--   'order'          its turn at the order key that waits_on names
--   'debounce'       the end of its wait for later enqueues, or of the 'earlier job' of its key
--   'sleep'          the end of the sleep that waits_on names
--   'signal'         a signal for the receive or receive_any that waits_on names, or its timeout
--   'join'           the jobs that it has joined to end, of which waits_on may name one, or its timeout
--   'suspect'        a worker where it can run apart from other jobs
--   'producer'       the end of an open transaction that has enqueued a duplicate
--   'task'           a worker that knows its task
--   'time'           its run_at
--   'pause'          its queue to be resumed
--   'worker'         a live worker that serves its queue and priority, and has workflows if it needs them
--   'claim'          nothing but the jobs ahead of it
-- SQLite: with one writer, no job waits for a 'producer'.
-- Locks: none.

-- statement: read
SELECT coalesce(substr(closed, 1, instr(closed, ':') - 1), wait_kind) AS wait_kind, coalesce(closed, waits_on) AS waits_on FROM (
    SELECT *, (SELECT gate FROM sqlq_closed_gates c WHERE c.id = w.id AND w.wait_kind IN ('limit', 'rate', 'pause', 'worker', 'claim')
               ORDER BY turn LIMIT 1) AS closed
    FROM sqlq_job_waits w WHERE id = coalesce((SELECT job_id FROM sqlq_aliases WHERE id = :job_id), :job_id));
