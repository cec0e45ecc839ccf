-- sqlq_get_wait(job_id): what keeps a job from running. It gives no row if the job is running, has ended or is gone.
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
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_get_wait(job_id bigint) RETURNS TABLE (wait_kind text, waits_on text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT CASE WHEN closed.gate IS NOT NULL THEN split_part(closed.gate, ':', 1)
                WHEN j.wait_kind IS NOT NULL THEN j.wait_kind
                WHEN j.state = 'scheduled' THEN CASE WHEN j.unknown_since IS NOT NULL THEN 'task'
                    WHEN j.debounce_key IS NOT NULL AND j.started_at IS NULL THEN 'debounce' ELSE 'time' END
                WHEN j.queue IN (SELECT queue FROM sqlq_pauses) THEN 'pause'
                WHEN NOT EXISTS (SELECT FROM sqlq_live_ranges() s WHERE j.queue BETWEEN s.first_name AND s.last_name
                                   AND j.priority BETWEEN s.min_priority AND s.max_priority AND (s.workflows OR NOT j.needs_workflows)) THEN 'worker'
                ELSE 'claim' END,
           coalesce(closed.gate, j.waits_on)
    FROM sqlq_job_rows j LEFT JOIN LATERAL (
        SELECT gate FROM sqlq_closed_gates(j.id) WHERE j.state = 'ready' OR j.wait_kind IN ('limit', 'rate') ORDER BY turn LIMIT 1) closed ON true
    WHERE j.id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = $1), $1)
      AND j.state IN ('scheduled', 'ready', 'blocked')
$$;
