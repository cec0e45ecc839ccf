-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Every gate with waiters is looked at again, as its limit or its key may have changed. Where a rate's window gets
-- shorter, the places in use there last for one new window at most.
-- Locks: the rows written, which readers never wait for. To change any, the caller holds the settings row.
-- Then as sqlq_shorten_windows.

-- sqlq_shorten_windows(gate, is_prefix, ends_at): has the places at a task's rates end by that time. gate is one gate's name or, with
-- is_prefix, the start of several. A job that is handed back cancels its place with a row below zero, which must never
-- outlast that place. So the places go first, then the times that the claims hold, and then such rows as came meanwhile.
-- Locks: waits for the gates' slots, and for the jobs that are running there.
CREATE OR REPLACE FUNCTION sqlq_shorten_windows(p_gate text, p_is_prefix boolean, p_ends_at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_length constant integer := length(p_gate) + (NOT p_is_prefix)::integer;
BEGIN
    UPDATE sqlq_slots SET expires_at = p_ends_at WHERE left(gate, v_length) = p_gate AND job_id > 0 AND expires_at > p_ends_at;
    UPDATE sqlq_job_rows SET rate_until = p_ends_at WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_job_rows WHERE state = 'claimed' AND left(rate_gate, v_length) = p_gate AND rate_until > p_ends_at
        ORDER BY id FOR UPDATE));
    UPDATE sqlq_slots SET expires_at = p_ends_at WHERE left(gate, v_length) = p_gate AND places < 0 AND expires_at > p_ends_at;
END $$;

CREATE OR REPLACE FUNCTION sqlq_store_rules(declarations jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF declarations ? 'settings' THEN
        -- A setting that is not given goes back to the default that its column has.
        UPDATE sqlq_settings
        SET (default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
             default_concurrency_control_period) = (DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT)
        WHERE id = 1;
        UPDATE sqlq_settings s
        SET (default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
             default_concurrency_control_period) = (
            SELECT default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
                   default_concurrency_control_period
            FROM jsonb_populate_record(s, jsonb_strip_nulls(declarations -> 'settings')))
        WHERE id = 1;
    END IF;
    IF declarations ? 'queues' THEN
        DELETE FROM sqlq_queues WHERE true;
        INSERT INTO sqlq_queues (name, priority)
        SELECT name, priority FROM jsonb_populate_recordset(NULL::sqlq_queues, declarations -> 'queues');
    END IF;
    -- A job that has just been claimed may start a tenth of a second from now.
    PERFORM sqlq_shorten_windows('rate:' || coalesce(t.rate_key, coalesce(t.rate_group, given.rate_group, t.name) || '/'), t.rate_key IS NULL,
                                 sqlq_now() + make_interval(secs => given.rate_per + 0.1))
    FROM jsonb_to_recordset(declarations -> 'tasks') given (name text, rate_per double precision, rate_group text)
    JOIN sqlq_tasks t ON t.name = given.name WHERE given.rate_per < t.rate_per;
    DELETE FROM sqlq_tasks WHERE name IN (SELECT jsonb_array_elements(declarations -> 'tasks') ->> 'name');
    INSERT INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions)
    SELECT name, queue, priority, wait, to_timestamp((given ->> 'run_at_epoch')::float8), unique_key, max_attempts,
           destroy_failed_jobs, rerun_interrupted, wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
           key_rule, unique_argument, unique_position,
           limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions
    FROM jsonb_array_elements(declarations -> 'tasks') given, jsonb_populate_record(NULL::sqlq_tasks, given - 'run_at');

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 'epoch' FROM sqlq_waited_gates();
    PERFORM sqlq_wake();
END $$;
