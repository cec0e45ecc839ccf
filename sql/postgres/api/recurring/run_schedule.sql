-- sqlq_run_schedule(name, task, args, options): enqueues a recurring task once, now, and records that as its last run. Its
-- ticks stay as they are. With a null task it uses the definition that the database has. A name that is new gets a row with
-- an empty schedule, so that its ticks still start from when a scheduler first puts it.
-- Returns one row: job_id, which is null if there is no definition.
-- Locks: waits for the schedule's row, then as an enqueue.
CREATE OR REPLACE FUNCTION sqlq_run_schedule(p_name text, p_task text, p_args text, p_options text, OUT job_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_known sqlq_schedules;
BEGIN
    IF p_task IS NOT NULL THEN
        INSERT INTO sqlq_schedules (name, stored, schedule, task, cursor_at) VALUES (p_name, false, '', p_task, sqlq_now()) ON CONFLICT DO NOTHING;
    END IF;
    SELECT * INTO v_known FROM sqlq_schedules WHERE name = p_name FOR UPDATE;
    IF p_task IS NOT NULL THEN
        job_id := sqlq_add_job(p_task, p_args, p_options);
    ELSIF v_known.schedule <> '' THEN
        job_id := sqlq_add_job(v_known.task, v_known.args, v_known.options);
    END IF;
    UPDATE sqlq_schedules SET last_run_at = sqlq_now(), last_job_id = job_id WHERE name = p_name AND job_id IS NOT NULL;
END $$;
