-- sqlq_decide_settlement(job, outcome, now, is_left): what follows for a claim that did not succeed. Its fate is one of
-- these:
--   'cancelled', 'discarded', 'failed', 'no rerun', 'culprit'  The job ends; the last two fail it.
--   'retry', 'snoozed', 'unknown'                              It runs again after a wait.
--   'waiting'                                                  It runs again after its sleep, its signal or its join.
--   'suspect'                                                  It runs again apart from other jobs.
--   'released'                                                 It goes back to where it was.
-- PostgreSQL: is_left says that its worker leaves the task to others. sqlq_settle_claims works out the waits and errors.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_decide_settlement(j sqlq_job_rows, p_outcome text, p_now timestamptz, p_is_left boolean)
RETURNS TABLE (fate text) LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN p_outcome = 'gave up' THEN 'failed'
        WHEN j.cancel_requested THEN 'cancelled'
        WHEN p_outcome IN ('discarded', 'failed', 'snoozed', 'waiting') THEN p_outcome
        WHEN p_outcome = 'will retry' THEN 'retry'
        WHEN p_outcome IN ('errored', 'timed out') THEN CASE
            WHEN j.attempts >= (SELECT max_attempts FROM sqlq_allowed_attempts(j.task, j.max_attempts)) THEN 'failed' ELSE 'retry' END
        WHEN p_outcome = 'unknown' AND p_is_left THEN 'released'  -- Another worker may know the task, so the job need not wait.
        WHEN p_outcome IN ('unknown', 'unfit') THEN CASE WHEN j.unknown_since <= p_now - interval '1 hour' THEN 'failed' ELSE 'unknown' END
        WHEN p_outcome IN ('released', 'keyed') THEN 'released'
        WHEN NOT j.needs_keys AND (SELECT NOT rerun_interrupted FROM sqlq_tasks WHERE name = j.task) THEN 'no rerun'
        WHEN p_outcome = 'crashed alone' AND j.lone_crashes >= 2 THEN 'culprit'
        WHEN p_outcome = 'stalled' OR (p_outcome <> 'interrupted' AND (j.crashes >= 1 OR j.suspect_group IS NOT NULL)) THEN 'suspect'
        ELSE 'released' END
$$;
