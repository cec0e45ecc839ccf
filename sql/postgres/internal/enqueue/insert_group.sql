-- sqlq_insert_group(task, args[], options, own_options[]): validates, applies the published rules, and adds one job for
-- each element of args. own_options is null, or has an object for each job, which overrides the group's options.
-- Returns the ids in order. Every way of enqueueing ends here.
-- Locks: the new rows, and what sqlq_take_unique_keys takes.
CREATE OR REPLACE FUNCTION sqlq_insert_group(p_task text, p_args text[], p_options text, p_own_options jsonb[])
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_options jsonb;
    v_rules record;
    v_task sqlq_tasks;
    v_job sqlq_job_rows;  -- what each job gets, unless it has its own
    v_unique_keys text[];
    v_new_ids bigint[];
    v_ids bigint[];
    v_earliest timestamptz;
BEGIN
    IF p_task IS NULL OR octet_length(p_task) NOT BETWEEN 1 AND sqlq_size_limit('name bytes') THEN
        PERFORM sqlq_refuse('the task name must be text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    END IF;
    PERFORM sqlq_check_json(p_args, 'arguments', sqlq_size_limit('args bytes'), sqlq_size_limit('args depth'));
    IF p_options IS NOT NULL THEN
        v_options := sqlq_check_options(p_options);
        v_job.queue := v_options ->> 'queue';
        v_job.priority := v_options ->> 'priority';
        v_job.run_at := sqlq_due_time(v_options, v_now);
        v_job.unique_key := v_options ->> 'unique_key';
        v_job.limit_key := v_options ->> 'limit_key';
        v_job.rate_key := v_options ->> 'rate_key';
        v_job.key_rule := v_options ->> 'key_rule';
        v_job.concurrency_key := v_options ->> 'concurrency_key';
        v_job.concurrency_limit := v_options ->> 'concurrency_limit';
        v_job.max_attempts := v_options ->> 'max_attempts';
        v_job.max_run_time := v_options ->> 'max_run_time';
        v_job.meta := v_options ->> 'meta';
    END IF;
    IF p_own_options IS NOT NULL THEN
        PERFORM sqlq_check_option_values(p_own_options);
    END IF;

    SELECT t AS task, s.default_queue_name, s.default_priority INTO v_rules
    FROM sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = p_task WHERE s.id = 1;
    v_task := v_rules.task;
    v_job.queue := coalesce(v_job.queue, v_task.queue, v_rules.default_queue_name);
    v_job.priority := coalesce(v_job.priority, v_task.priority);
    v_job.run_at := coalesce(v_job.run_at, v_now + make_interval(secs => v_task.wait), v_task.run_at, v_now);
    v_job.unique_key := coalesce(v_job.unique_key, v_task.unique_key);
    v_job.limit_key := coalesce(v_job.limit_key, v_task.limit_key);
    v_job.rate_key := coalesce(v_job.rate_key, v_task.rate_key);
    v_job.key_rule := coalesce(v_job.key_rule, v_task.key_rule);
    IF v_job.key_rule <> v_task.key_rule THEN  -- A key that is read here must not go under another rule's name.
        v_task.limit_argument := NULL;
        v_task.rate_argument := NULL;
    END IF;

    -- At SERIALIZABLE, reading the highest ids would make producers abort each other.
    IF current_setting('transaction_isolation') <> 'serializable' AND sqlq_job_ids_are_behind() THEN
        PERFORM sqlq_catch_up_job_ids();
    END IF;

    -- Most calls add one job whose keys are known, and the statements for many jobs take far longer to start.
    IF cardinality(p_args) = 1 AND p_own_options IS NULL AND (v_job.unique_key IS NOT NULL OR v_task.unique_argument IS NULL)
            AND (v_job.limit_key IS NOT NULL OR v_task.limit_argument IS NULL)
            AND (v_job.rate_key IS NOT NULL OR v_task.rate_argument IS NULL) THEN
        v_job.id := nextval('sqlq_job_rows_id_seq');
        v_ids := ARRAY[CASE WHEN v_job.unique_key IS NULL THEN v_job.id
                            ELSE sqlq_take_unique_key(p_task, v_job.unique_key, v_job.id) END];
        IF v_ids[1] = v_job.id THEN
            INSERT INTO sqlq_job_rows (
                id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key,
                key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta)
            VALUES (
                v_job.id, p_task, coalesce(nullif(p_args[1], 'null'), '[]'), v_job.queue,
                coalesce(v_job.priority, (SELECT priority FROM sqlq_queues WHERE name = v_job.queue), v_rules.default_priority),
                v_now, v_job.run_at, CASE WHEN v_job.run_at > v_now THEN 'scheduled' ELSE 'ready' END,
                CASE WHEN v_job.run_at > v_now THEN v_job.run_at END, v_job.unique_key, v_job.limit_key, v_job.rate_key,
                v_job.key_rule, v_job.concurrency_key, v_job.concurrency_limit, v_job.max_attempts, v_job.max_run_time,
                v_job.meta);
        END IF;
        v_earliest := v_job.run_at;
    ELSE
        IF coalesce(v_job.unique_key, v_task.unique_argument) IS NOT NULL
                OR EXISTS (SELECT FROM unnest(p_own_options) own WHERE own ? 'unique_key') THEN
            SELECT array_agg(nextval('sqlq_job_rows_id_seq')), array_agg(coalesce(
                       own ->> 'unique_key', v_job.unique_key,
                       CASE WHEN v_task.unique_argument IS NOT NULL
                            THEN sqlq_read_key(args, v_task.unique_argument, v_task.unique_position, '') END))
            INTO v_new_ids, v_unique_keys FROM unnest(p_args, p_own_options) AS given (args, own);
            IF v_task.unique_argument IS NOT NULL AND array_position(v_unique_keys, NULL) IS NOT NULL THEN
                PERFORM sqlq_refuse('give option "unique_key", as the argument that it names is missing, '
                                    'or is not a 64-bit integer or printable ASCII');
            END IF;
            v_ids := sqlq_take_unique_keys(p_task, v_unique_keys, v_new_ids);
        END IF;

        WITH given AS (
            SELECT *, coalesce(own ->> 'queue', v_job.queue) AS queue, coalesce(sqlq_due_time(own, v_now), v_job.run_at) AS run_at
            FROM (SELECT unnest(p_args) AS args, unnest(p_own_options) AS own, unnest(v_unique_keys) AS unique_key,
                         unnest(v_new_ids) AS new_id, unnest(v_ids) AS owner_id) listed
            WHERE new_id IS NOT DISTINCT FROM owner_id
            OFFSET 0  -- Without it, each time would be parsed once for each use.
        ), added AS (
            INSERT INTO sqlq_job_rows (
                id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key,
                key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta)
            SELECT coalesce(new_id, nextval('sqlq_job_rows_id_seq')), p_task, coalesce(nullif(args, 'null'), '[]'), queue,
                   coalesce((own ->> 'priority')::integer, v_job.priority,
                            CASE WHEN queue = v_job.queue THEN (SELECT priority FROM sqlq_queues WHERE name = v_job.queue)
                                 ELSE (SELECT priority FROM sqlq_queues WHERE name = given.queue) END,
                            v_rules.default_priority),
                   v_now, run_at, CASE WHEN run_at > v_now THEN 'scheduled' ELSE 'ready' END,
                   CASE WHEN run_at > v_now THEN run_at END, unique_key,
                   coalesce(own ->> 'limit_key', v_job.limit_key, CASE WHEN v_task.limit_argument IS NOT NULL
                       THEN sqlq_read_key(args, v_task.limit_argument, v_task.limit_position, v_task.limit_group || '/') END),
                   coalesce(own ->> 'rate_key', v_job.rate_key, CASE WHEN v_task.rate_argument IS NOT NULL
                       THEN sqlq_read_key(args, v_task.rate_argument, v_task.rate_position, v_task.rate_group || '/') END),
                   v_job.key_rule, coalesce(own ->> 'concurrency_key', v_job.concurrency_key), v_job.concurrency_limit,
                   v_job.max_attempts, v_job.max_run_time, v_job.meta
            FROM given RETURNING id, run_at
        )
        SELECT coalesce(v_ids, array_agg(id), '{}'), min(run_at) INTO v_ids, v_earliest FROM added;
    END IF;

    IF v_earliest <= v_now THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN v_ids;
END $$;
