-- sqlq_insert_group(task, args[], options, own_options[]): validates a call, applies the published rules, and adds a group
-- of jobs of one task. A job's own options override the group's. Gives the ids in order.
-- PostgreSQL: there is a job for each element of args. own_options is null, or has an object for each job.
-- Locks: the new rows, and what sqlq_take_unique_keys and sqlq_check_ties take.

-- sqlq_due_time(options, now): when these checked options make a job due; null if they don't say.
CREATE OR REPLACE FUNCTION sqlq_due_time(p_options jsonb, p_now timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce((p_options ->> 'run_at')::timestamptz, p_now + make_interval(secs => (p_options ->> 'wait')::float8))
$$;

-- sqlq_apply_rules(task, options, now): what a job gets from these checked options and the published rules, as one row.
-- The priority is null where it is left to the job's queue. An argument is named only where its key is still to be read.
-- The planner inlines this function.
CREATE OR REPLACE FUNCTION sqlq_apply_rules(p_task text, p_options jsonb, p_now timestamptz)
RETURNS TABLE (
    queue text, priority integer, default_priority integer, run_at timestamptz, unique_key text, limit_key text,
    rate_key text, key_rule text, concurrency_key text, concurrency_limit integer, max_attempts integer,
    max_run_time double precision, meta text, unique_argument text, unique_position integer, limit_group text,
    limit_argument text, limit_position integer, rate_group text, rate_argument text, rate_position integer,
    limit_discards boolean, terms jsonb)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(p_options ->> 'queue', t.queue, s.default_queue_name),
           coalesce((p_options ->> 'priority')::integer, t.priority), s.default_priority,
           coalesce(sqlq_due_time(p_options, p_now), p_now + make_interval(secs => t.wait), t.run_at, p_now),
           coalesce(p_options ->> 'unique_key', t.unique_key), coalesce(p_options ->> 'limit_key', t.limit_key),
           coalesce(p_options ->> 'rate_key', t.rate_key), coalesce(p_options ->> 'key_rule', t.key_rule),
           p_options ->> 'concurrency_key', (p_options ->> 'concurrency_limit')::integer,
           (p_options ->> 'max_attempts')::integer, (p_options ->> 'max_run_time')::float8, p_options ->> 'meta',
           CASE WHEN p_options ->> 'unique_key' IS NULL THEN t.unique_argument END, t.unique_position,
           -- A key that is read here must not go under another rule's name.
           t.limit_group, CASE WHEN t.limit_argument IS NOT NULL AND p_options ->> 'limit_key' IS NULL
                                    AND (p_options ->> 'key_rule' <> t.key_rule) IS NOT TRUE THEN t.limit_argument END,
           t.limit_position,
           t.rate_group, CASE WHEN t.rate_argument IS NOT NULL AND p_options ->> 'rate_key' IS NULL
                                   AND (p_options ->> 'key_rule' <> t.key_rule) IS NOT TRUE THEN t.rate_argument END,
           t.rate_position, t.limit_discards, t.terms
    FROM sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = p_task WHERE s.id = 1
$$;

CREATE OR REPLACE FUNCTION sqlq_insert_group(p_task text, p_args text[], p_options text, p_own_options jsonb[])
RETURNS bigint[] LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_options constant jsonb := sqlq_check_call(p_task, p_args, p_options);
    v_batch_id constant bigint := v_options ->> 'batch';
    v_is_tied constant boolean := p_task = 'pysqlq.batch' OR coalesce(v_options ->> 'batch', v_options ->> 'after') IS NOT NULL;
    v_parent_ids bigint[];
    v_wait_kind text;
    v_job record;  -- what each job gets, unless it has its own
    v_has_unique_keys boolean;
    v_has_own_terms boolean;
    v_order_keys text[];
    v_debounce_keys text[];
    v_fair_keys text[];
    v_keeps_turn boolean := false;
    v_max_wait double precision;
    v_expires_at timestamptz;
    v_unique_keys text[];
    v_new_ids bigint[];
    v_ids bigint[];
    v_earliest timestamptz;
BEGIN
    IF p_own_options IS NOT NULL THEN
        PERFORM sqlq_check_option_values(p_own_options);
    END IF;
    SELECT * INTO v_job FROM sqlq_apply_rules(p_task, v_options, v_now);
    IF NOT FOUND THEN
        PERFORM sqlq_refuse_unfinished_copy();
    END IF;
    -- At SERIALIZABLE, reading the highest ids would make producers abort each other.
    IF current_setting('transaction_isolation') <> 'serializable' AND sqlq_job_ids_are_behind() THEN
        PERFORM sqlq_catch_up_job_ids();
    END IF;

    SELECT coalesce(v_job.unique_key, v_job.unique_argument, max((own ->> 'unique_key') COLLATE "C")) IS NOT NULL,
           bool_or(own ?| '{order_key,debounce_key,fair_key}')
    INTO v_has_unique_keys, v_has_own_terms FROM unnest(p_own_options) own;
    IF v_has_own_terms OR v_job.terms IS NOT NULL
            OR v_options ?| '{order_key,order_on_failure,debounce_key,max_wait,fair_key,expires_in,expires_at}' THEN
        SELECT * INTO v_order_keys, v_debounce_keys, v_fair_keys, v_keeps_turn, v_max_wait, v_expires_at
        FROM sqlq_read_terms(p_task, p_args, v_options, p_own_options, v_job.terms, v_has_unique_keys OR v_is_tied, v_now);
    END IF;
    IF v_is_tied THEN
        v_parent_ids := sqlq_check_ties(p_task, v_options, v_has_unique_keys, v_job.limit_discards);
        v_wait_kind := CASE WHEN p_task = 'pysqlq.batch' THEN 'members' WHEN v_parent_ids IS NOT NULL THEN 'after' END;
    ELSIF v_has_unique_keys THEN
        SELECT array_agg(nextval('sqlq_job_rows_id_seq')), array_agg(key) INTO v_new_ids, v_unique_keys
        FROM sqlq_read_keys(p_args, p_own_options, 'unique_key', v_job.unique_key, v_job.unique_argument, v_job.unique_position, '');
        IF v_job.unique_argument IS NOT NULL AND array_position(v_unique_keys, NULL) IS NOT NULL THEN
            PERFORM sqlq_refuse('give option "unique_key", as the argument that it names is missing, '
                                'or is not a 64-bit integer or printable ASCII');
        END IF;
        v_ids := sqlq_take_unique_keys(p_task, v_unique_keys, v_new_ids);
    END IF;

    WITH given AS (
        SELECT *, coalesce(own ->> 'queue', v_job.queue) AS queue, coalesce(sqlq_due_time(own, v_now), v_job.run_at) AS run_at,
               coalesce(v_wait_kind, CASE WHEN debounce_key IS NOT NULL THEN 'debounce' WHEN order_key IS NOT NULL THEN 'order' END) AS wait_kind
        FROM (SELECT unnest(p_args) AS args, unnest(p_own_options) AS own, unnest(v_unique_keys) AS unique_key,
                     unnest(v_new_ids) AS new_id, unnest(v_ids) AS owner_id, unnest(v_order_keys) AS order_key,
                     unnest(v_debounce_keys) AS debounce_key, unnest(v_fair_keys) AS fair_key) listed
        WHERE new_id IS NOT DISTINCT FROM owner_id
        OFFSET 0  -- Without it, each time would be parsed once for each use.
    ), added AS (
        INSERT INTO sqlq_job_rows (
            id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key,
            key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta,
            batch_id, awaited_parents, wait_kind, waits_on,
            has_terms, awaits_turn, keeps_turn, order_key, debounce_key, fair_key, max_wait, expires_at, generation)
        SELECT coalesce(new_id, nextval('sqlq_job_rows_id_seq')), p_task, coalesce(nullif(args, 'null'), '[]'), queue,
               coalesce((own ->> 'priority')::integer, v_job.priority,
                        CASE WHEN queue = v_job.queue THEN (SELECT priority FROM sqlq_queues WHERE name = v_job.queue)
                             ELSE (SELECT priority FROM sqlq_queues WHERE name = given.queue) END,
                        v_job.default_priority),
               v_now, run_at,
               CASE WHEN wait_kind <> 'debounce' THEN 'blocked' WHEN wait_kind IS NULL AND run_at <= v_now THEN 'ready' ELSE 'scheduled' END,
               CASE WHEN wait_kind IS NULL AND run_at > v_now THEN run_at END, unique_key,
               coalesce(own ->> 'limit_key', v_job.limit_key, CASE WHEN v_job.limit_argument IS NOT NULL
                   THEN sqlq_read_key(args, v_job.limit_argument, v_job.limit_position, v_job.limit_group || '/') END),
               coalesce(own ->> 'rate_key', v_job.rate_key, CASE WHEN v_job.rate_argument IS NOT NULL
                   THEN sqlq_read_key(args, v_job.rate_argument, v_job.rate_position, v_job.rate_group || '/') END),
               v_job.key_rule, coalesce(own ->> 'concurrency_key', v_job.concurrency_key), v_job.concurrency_limit,
               v_job.max_attempts, v_job.max_run_time, v_job.meta,
               v_batch_id, cardinality(v_parent_ids), wait_kind, CASE wait_kind WHEN 'order' THEN 'order:' || order_key ELSE wait_kind END,
               num_nonnulls(order_key, debounce_key, v_expires_at) > 0, order_key IS NOT NULL, order_key IS NOT NULL AND v_keeps_turn,
               order_key, debounce_key, coalesce(fair_key, ''), v_max_wait, v_expires_at, (SELECT sqlq_own_generation())
        FROM given RETURNING id, run_at
    )
    SELECT coalesce(v_ids, array_agg(id), '{}'), min(run_at) INTO v_ids, v_earliest FROM added;

    IF v_ids <> v_new_ids THEN
        PERFORM sqlq_note_absorbed(v_ids, v_expires_at);
    END IF;
    IF v_order_keys IS NOT NULL THEN
        PERFORM sqlq_add_terms(p_task, v_ids, v_new_ids, v_order_keys, v_debounce_keys, v_fair_keys, v_expires_at);
    END IF;
    IF v_options ->> 'child_of' IS NOT NULL THEN
        PERFORM sqlq_add_joins((v_options ->> 'child_of')::bigint, v_ids, true);
    END IF;
    IF v_is_tied AND v_ids <> '{}' THEN
        PERFORM sqlq_tie_jobs(p_task, v_ids, v_batch_id, v_parent_ids, v_options ->> 'when');
    ELSIF v_earliest <= v_now THEN
        PERFORM sqlq_wake();
    END IF;
    IF v_new_ids IS NOT NULL AND v_options -> 'mark_absorbed' = 'true' THEN
        RETURN ARRAY(SELECT CASE id WHEN new_id THEN id ELSE -id END FROM unnest(v_ids, v_new_ids) AS given (id, new_id));
    END IF;
    RETURN v_ids;
END $$;
