-- sqlq_take_candidates(process, rank, job_ids, keeps_order, idle, wanted, start_within): claims those of a round's
-- candidates that may start, up to wanted, and parks those that a gate stops. It passes over a job that could not start
-- before it expires. Candidates are plain if none has a gate, a unique key or a reason not to be read ahead, and those need
-- no admission. ends is as sqlq_admit_jobs gives it.
-- PostgreSQL: jobs go by priority and id, unless keeps_order. It returns how many it has seen and taken, ends, and whether
-- another call held a gate. The claim ends if a census holds some of the jobs.
-- Locks: tries the jobs, then as sqlq_admit_jobs.
CREATE OR REPLACE FUNCTION sqlq_take_candidates(
    p_process sqlq_processes, p_rank integer, p_job_ids bigint[], p_keeps_order boolean, p_idle integer, p_wanted integer,
    p_start_within double precision, OUT seen integer, OUT taken integer, OUT ends text, OUT met_busy_gate boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_start_by constant timestamptz := sqlq_now() + make_interval(secs => coalesce(p_start_within, 0));
    v_ids bigint[];
    v_rows tid[];  -- These addresses hold while the rows are locked.
    v_are_plain boolean;
    v_must_yield boolean;
    v_admitted record;
BEGIN
    seen := cardinality(p_job_ids);
    SELECT coalesce(array_agg(id), '{}'), array_agg(ctid), bool_or(is_special) IS NOT TRUE, CASE WHEN count(*) < seen THEN sqlq_is_moving() END
    INTO v_ids, v_rows, v_are_plain, v_must_yield FROM (
        SELECT id, ctid,
               crashes > 0 OR unique_key IS NOT NULL OR concurrency_key IS NOT NULL OR (expires_at IS NOT NULL AND p_start_within IS NULL)
                   OR octet_length(args) > sqlq_size_limit('read ahead args bytes')
                   OR task IN (SELECT name FROM sqlq_tasks
                               WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR is_stopped OR NOT rerun_interrupted)
                   OR queue IN (SELECT queue FROM sqlq_throttled_queues()) AS is_special
        FROM sqlq_job_rows
        -- Joining the state to '' keeps the planner on the primary key, and off the index of ready jobs.
        WHERE id = ANY (p_job_ids) AND state || '' = 'ready' AND (expires_at <= v_start_by) IS NOT TRUE
        ORDER BY priority, id FOR UPDATE SKIP LOCKED) locked;
    IF v_must_yield THEN
        taken := 0;
        ends := 'claim';
        RETURN;
    ELSIF p_keeps_order THEN
        SELECT coalesce(array_agg(id ORDER BY position), '{}'), array_agg(address ORDER BY position) INTO v_ids, v_rows FROM (
            SELECT id, max(position) AS position, max(address) AS address FROM (  -- It groups, as a join would be quadratic.
                SELECT id, position, NULL::tid AS address FROM unnest(p_job_ids) WITH ORDINALITY given (id, position)
                UNION ALL SELECT id, NULL, address FROM unnest(v_ids, v_rows) locked (id, address)) both_sides
            GROUP BY id HAVING count(address) > 0) paired;
    END IF;

    IF v_are_plain THEN
        PERFORM sqlq_mark_claimed(p_process, p_rank, v_rows[:p_wanted]);
        taken := least(cardinality(v_ids), p_wanted);
        RETURN;
    END IF;
    v_admitted := sqlq_admit_jobs(v_ids, p_idle, p_wanted, p_start_within);
    IF v_admitted.starting IS NOT NULL THEN
        PERFORM sqlq_start_jobs(p_process, p_rank, v_admitted.starting, p_start_within);
    END IF;
    IF v_admitted.stopped IS NOT NULL OR v_admitted.absorbing IS NOT NULL THEN
        PERFORM sqlq_park_jobs(v_admitted.stopped, v_admitted.absorbing);
    END IF;
    taken := coalesce(cardinality(v_admitted.starting), 0);
    ends := CASE WHEN v_admitted.ends_claim THEN 'claim' WHEN v_admitted.ends_round THEN 'round' END;
    met_busy_gate := v_admitted.met_busy_gate;
END $$;
