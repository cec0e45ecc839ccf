-- get_wait(job_id): what keeps a job from running. It gives no row if the job is running, has ended or is gone.
-- wait_kind is one of these, and waits_on names the gate of the first two:
--   'limit', 'rate'  a place at a gate
--   'after'          its parents to end, of which waits_on may name one
--   'members'        the members of this batch to end
--   'order'          its turn at the order key that waits_on names
--   'debounce'       the end of its wait for later enqueues
--   'sleep'          the end of the sleep that waits_on names
--   'signal'         the signal that waits_on names, or its timeout
--   'suspect'        a worker where it can run apart from other jobs
--   'task'           a worker that knows its task
--   'time'           its run_at
--   'pause'          its queue to be resumed
--   'worker'         a live worker that serves its queue and priority
--   'claim'          nothing but the jobs ahead of it
-- Locks: none.

-- statement: read
SELECT wait_kind, waits_on FROM sqlq_job_waits WHERE id = :job_id;
