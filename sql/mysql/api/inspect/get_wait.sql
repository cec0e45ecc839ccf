-- CALL sqlq_get_wait(job_id): what keeps a job from running. It gives no row if the job is running, has ended or is gone.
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
DROP PROCEDURE IF EXISTS sqlq_get_wait;
CREATE PROCEDURE sqlq_get_wait(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_closed VARBINARY(520);

    SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
    SELECT SUBSTRING(MIN(CONCAT(c.turn, c.gate)), 2) INTO v_closed FROM sqlq_job_rows j STRAIGHT_JOIN sqlq_closed_gates c ON c.id = j.id
    WHERE j.id = p_job_id AND (j.state = 'ready' OR j.wait_kind IN ('limit', 'rate'));
    SELECT CONVERT(COALESCE(SUBSTRING_INDEX(v_closed, ':', 1), wait_kind) USING utf8mb4) AS wait_kind,
           CONVERT(COALESCE(v_closed, waits_on) USING utf8mb4) AS waits_on FROM sqlq_job_waits WHERE id = p_job_id;
END;
