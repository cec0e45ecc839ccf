-- sqlq_insert_jobs(task, args[], options): validates, applies the published defaults, and adds one job
-- for each element of args. Returns the ids in order. Every way of enqueueing ends here.
-- Locks: the new rows, and what sqlq_take_unique_key takes.
CREATE OR REPLACE FUNCTION sqlq_insert_jobs(p_task text, p_args text[], p_options text) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_options jsonb;
    v_job record;
    v_new_id bigint;
    v_owner_id bigint;
    v_ids bigint[];
BEGIN
    IF p_task IS NULL OR octet_length(p_task) NOT BETWEEN 1 AND sqlq_size_limit('name bytes') THEN
        PERFORM sqlq_refuse('the task name must be text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    END IF;
    PERFORM sqlq_check_json(p_args, 'arguments', sqlq_size_limit('args bytes'), sqlq_size_limit('args depth'));
    IF p_options IS NOT NULL THEN
        v_options := sqlq_check_options(p_options);
    END IF;

    SELECT coalesce(v_options ->> 'queue', t.queue, s.default_queue_name) AS queue,
           coalesce((v_options ->> 'priority')::integer, t.priority,
                    (SELECT q.priority FROM sqlq_queues q
                     WHERE q.name = coalesce(v_options ->> 'queue', t.queue, s.default_queue_name)),
                    s.default_priority) AS priority,
           coalesce((v_options ->> 'run_at')::timestamptz,
                    v_now + make_interval(secs => coalesce((v_options ->> 'wait')::float8, t.wait)),
                    t.run_at, v_now) AS run_at,
           coalesce(v_options ->> 'unique_key', t.unique_key) AS unique_key,
           coalesce(v_options ->> 'limit_key', t.limit_key) AS limit_key,
           coalesce(v_options ->> 'rate_key', t.rate_key) AS rate_key,
           coalesce(v_options ->> 'key_rule', t.key_rule) AS key_rule, t.unique_argument, t.unique_position
    INTO v_job
    FROM sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = p_task WHERE s.id = 1;

    IF v_job.unique_key IS NULL AND v_job.unique_argument IS NOT NULL AND cardinality(p_args) > 0 THEN
        IF cardinality(p_args) > 1 THEN  -- Each job has a key of its own.
            RETURN ARRAY(SELECT (sqlq_insert_jobs(p_task, ARRAY[args], p_options))[1] FROM unnest(p_args) args);
        END IF;
        v_job.unique_key := sqlq_read_key(p_args[1], v_job.unique_argument, v_job.unique_position);
        IF v_job.unique_key IS NULL THEN
            PERFORM sqlq_refuse(
                'give option "unique_key", as the argument that it names is missing, or is not a 64-bit integer or printable ASCII');
        END IF;
    END IF;

    -- At SERIALIZABLE, reading the highest ids would make producers abort each other.
    IF current_setting('transaction_isolation') <> 'serializable' AND sqlq_job_ids_are_behind() THEN
        PERFORM sqlq_catch_up_job_ids();
    END IF;
    IF v_job.unique_key IS NOT NULL AND cardinality(p_args) > 0 THEN
        v_new_id := nextval('sqlq_job_rows_id_seq');
        v_owner_id := sqlq_take_unique_key(p_task, v_job.unique_key, v_new_id);
    END IF;

    IF v_owner_id IS NOT DISTINCT FROM v_new_id THEN
        WITH added AS (
            INSERT INTO sqlq_job_rows (
                id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key, key_rule,
                concurrency_key, concurrency_limit, max_attempts, max_run_time, meta)
            SELECT coalesce(v_new_id, nextval('sqlq_job_rows_id_seq')), p_task, coalesce(nullif(args, 'null'), '[]'),
                   v_job.queue, v_job.priority, v_now, v_job.run_at,
                   CASE WHEN v_job.run_at > v_now THEN 'scheduled' ELSE 'ready' END,
                   CASE WHEN v_job.run_at > v_now THEN v_job.run_at END,
                   v_job.unique_key, v_job.limit_key, v_job.rate_key, v_job.key_rule,
                   v_options ->> 'concurrency_key', (v_options ->> 'concurrency_limit')::integer,
                   (v_options ->> 'max_attempts')::integer, (v_options ->> 'max_run_time')::float8,
                   v_options ->> 'meta'
            FROM unnest(CASE WHEN v_new_id IS NULL THEN p_args ELSE p_args[1:1] END) AS args
            RETURNING id
        )
        SELECT coalesce(array_agg(id), '{}') INTO v_ids FROM added;
    END IF;

    IF v_job.run_at <= v_now THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN CASE WHEN v_owner_id IS NULL THEN v_ids ELSE array_fill(v_owner_id, ARRAY[cardinality(p_args)]) END;
END $$;
