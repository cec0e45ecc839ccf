-- sqlq_claim_suspects(process, idle, start_within, tasks, is_listed): claims up to idle of the jobs that sqlq_open_suspects
-- gives and sqlq_task_filter allows, those of the largest groups first.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a busy
-- gate would never let it through.
-- PostgreSQL: it returns the id of one that it claimed, or null.
-- Locks: tries the jobs and their gates' reservations, then as sqlq_admit_jobs.
CREATE OR REPLACE FUNCTION sqlq_claim_suspects(
    p_process sqlq_processes, p_idle integer, p_start_within double precision, p_tasks text[], p_is_listed boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_open record;
    v_admitted record;
    v_claimed bigint[] := '{}';
BEGIN
    FOR v_open IN SELECT * FROM sqlq_open_suspects(p_process, p_tasks, p_is_listed) LIMIT p_idle + 100 LOOP
        EXIT WHEN cardinality(v_claimed) >= least(p_idle, v_open.room);
        -- coalesce keeps the planner on the primary key, and off the index of waiters.
        PERFORM FROM sqlq_job_rows WHERE id = v_open.id AND coalesce(wait_kind, '') = 'suspect'
          AND (expires_at <= sqlq_now() + make_interval(secs => coalesce(p_start_within, 0))) IS NOT TRUE FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        UPDATE sqlq_slots SET job_id = NULL, expires_at = 'epoch' WHERE id = ANY (ARRAY(
            SELECT id FROM sqlq_slots WHERE job_id = 0 AND generation = ANY (sqlq_live_generations('slots')) AND gate = ANY (ARRAY(
                SELECT g.gate FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
                WHERE j.id = v_open.id))
            FOR UPDATE SKIP LOCKED));
        v_admitted := sqlq_admit_jobs(ARRAY[v_open.id], 1, 1, p_start_within);
        IF v_admitted.starting IS NOT NULL THEN
            PERFORM sqlq_start_jobs(p_process, 0, v_admitted.starting, p_start_within);
        ELSE
            INSERT INTO sqlq_slots (job_id, gate, expires_at)
            SELECT 0, value, sqlq_now() + interval '3 s' FROM jsonb_each_text(v_admitted.stopped);
            CONTINUE;
        END IF;
        UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = coalesce(suspect_group, 1)
        WHERE id = v_open.id;
        v_claimed := v_claimed || v_open.id;
    END LOOP;
    RETURN v_claimed[1];
END $$;
