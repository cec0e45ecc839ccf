-- sqlq_park_jobs(stopped, absorbing): takes jobs that sqlq_admit_jobs refused out of the claims' way. Each stopped job
-- becomes a waiter at its full gate, or is discarded if that is its task's limit and the task says so. A job that resumes
-- its steps is never discarded, since its work is half done. Nor is one that a throttle or a gate at 0 has ever held.
-- PostgreSQL: jobs whose unique keys an open transaction relies on stay ready, unless there are enough to slow every claim.
-- Then they are put off, for longer the older they are.
-- Locks: none beyond the jobs and the full gates, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_park_jobs(p_stopped jsonb, p_absorbing bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_discarded bigint[];
    v_stopped_ids constant bigint[] := ARRAY(SELECT jsonb_object_keys(p_stopped)::bigint);
BEGIN
    WITH parked AS (
        UPDATE sqlq_job_rows
        SET waits_on = p_stopped ->> id::text, wait_kind = split_part(p_stopped ->> id::text, ':', 1), generation = (SELECT sqlq_own_generation()),
            state = CASE WHEN starts_with(p_stopped ->> id::text, 'rate:') THEN 'scheduled' ELSE 'blocked' END
        WHERE id = ANY (v_stopped_ids) RETURNING id, task)
    SELECT array_agg(id) INTO v_discarded FROM parked WHERE task IN (SELECT name FROM sqlq_tasks WHERE limit_discards);
    IF v_discarded IS NOT NULL THEN
        UPDATE sqlq_job_rows j SET was_held = true
        WHERE id = ANY (v_discarded) AND (starts_with(waits_on, 'limit:pysqlq.') OR (SELECT true FROM sqlq_closed_gates(j.id) LIMIT 1));
        SELECT array_agg(id) INTO v_discarded FROM sqlq_job_rows j
        WHERE id = ANY (v_discarded) AND NOT was_held AND NOT (is_long AND started_at IS NOT NULL)
          AND (SELECT j.waits_on = 'limit:' || coalesce(t.limit_key, j.limit_key) FROM sqlq_tasks t WHERE t.name = j.task);
    END IF;
    IF cardinality(p_absorbing) >= 100 THEN
        UPDATE sqlq_job_rows
        SET state = 'scheduled', wait_kind = 'producer', waits_on = 'open transaction', generation = DEFAULT,
            due_at = v_now + greatest(least((v_now - greatest(run_at, created_at)) / 2, interval '15 s'), interval '1 s')
        WHERE id = ANY (p_absorbing);
    END IF;
    PERFORM sqlq_pass_on_places(v_stopped_ids || p_absorbing);
    IF v_discarded IS NOT NULL THEN
        PERFORM sqlq_change_jobs('discard', v_discarded);
    END IF;
END $$;
