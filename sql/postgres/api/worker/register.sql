-- sqlq_register(process_id, details): records a process under an id of its own choosing. Safe to repeat.
-- details: kind, hostname, pid, pid_scope, supervisor_id, threads, queues, min_priority, max_priority,
-- heartbeat_interval, alive_threshold, schedules, fingerprint, suspects, transactional, workflows; all optional.
-- Kind 'inline' is a worker inside a test's transaction. fingerprint names the published release that the process
-- carries. suspects is 'only' for a spare, and 'never' for a worker that leaves suspects to spares.
-- transactional is an array of the tasks whose jobs may call sqlq_complete.
-- workflows is true if the worker can replay stored errors, joins and receive_any. No other is given a job that has one.
-- The child of a supervisor that is draining starts out drained.
-- Locks: the new rows, and shares its supervisor's. Then for a supervisor or with a fingerprint, as sqlq_choose_rules.
CREATE OR REPLACE FUNCTION sqlq_register(process_id bigint, details jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_given constant sqlq_processes := jsonb_populate_record(NULL::sqlq_processes, details);
    v_kind constant text := coalesce(v_given.kind, 'worker');
    -- A supervisor that names no release carries whatever is published without a fingerprint.
    v_fingerprint constant text := coalesce(v_given.fingerprint, CASE v_kind WHEN 'supervisor' THEN '' END);
BEGIN
    IF jsonb_typeof(details -> 'queues') <> 'array' THEN
        PERFORM sqlq_refuse('"queues" must be a JSON array of names');
    ELSIF jsonb_typeof(details -> 'transactional') <> 'array' THEN
        PERFORM sqlq_refuse('"transactional" must be a JSON array of names');
    END IF;
    INSERT INTO sqlq_processes (
        id, kind, hostname, pid, pid_scope, supervisor_id, threads, schedules, min_priority, max_priority,
        heartbeat_interval, alive_threshold, started_at, heartbeat_at, steady_since, fingerprint, suspects, transactional, workflows)
    VALUES (
        process_id, v_kind, v_given.hostname, v_given.pid, v_given.pid_scope, v_given.supervisor_id, v_given.threads,
        v_given.schedules, coalesce(v_given.min_priority, -2147483648), coalesce(v_given.max_priority, 2147483647),
        coalesce(v_given.heartbeat_interval, 60), coalesce(v_given.alive_threshold, 300), v_now, v_now, v_now,
        v_fingerprint, v_given.suspects, v_given.transactional, v_given.workflows IS TRUE)
    ON CONFLICT DO NOTHING;

    IF FOUND AND v_kind IN ('worker', 'inline') THEN
        INSERT INTO sqlq_process_queues (process_id, position, pattern, first_name, last_name)
        SELECT sqlq_register.process_id, position, pattern,
               CASE WHEN right(pattern, 1) = '*' THEN left(pattern, -1) ELSE pattern END,
               -- A range ends with the highest character, repeated until it is longer than any name.
               CASE WHEN right(pattern, 1) = '*' THEN left(pattern, -1) || repeat(chr(1114111), 64) ELSE pattern END
        FROM jsonb_array_elements_text(coalesce(details -> 'queues', '["*"]')) WITH ORDINALITY AS given (pattern, position);
    END IF;
    -- With the lock, a drain that is just beginning has either ended, or will see the new row.
    IF (SELECT is_draining FROM sqlq_processes WHERE id = v_given.supervisor_id FOR SHARE) THEN
        PERFORM sqlq_drain(process_id);
    END IF;
    PERFORM sqlq_refuse_unfinished_copy();  -- A copy that is just beginning has either seen the new row, or held it up.
    IF v_fingerprint IS NOT NULL THEN
        PERFORM sqlq_choose_rules();
    END IF;
END $$;
