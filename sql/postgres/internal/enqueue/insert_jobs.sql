-- sqlq_insert_jobs(task, args[], options): does as sqlq_insert_group, for jobs with no options of their own. The commonest
-- call takes a shorter way: it has one job and no options, and its task has no keys, time or terms.
-- PostgreSQL: a statement's start takes time for each expression in it, so a single job is added by the smaller of two that
-- will do. Neither adds it if a key must be read from the arguments, or if the sequence must catch up, or if it has ties or
-- terms.
-- Locks: as sqlq_insert_group.
CREATE OR REPLACE FUNCTION sqlq_insert_jobs(p_task text, p_args text[], p_options text) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    -- At SERIALIZABLE, reading the highest ids would make producers abort each other.
    v_may_compare_ids constant boolean := current_setting('transaction_isolation') <> 'serializable';
    v_options jsonb;
    v_id bigint;
BEGIN
    IF cardinality(p_args) <> 1 OR p_task = 'pysqlq.batch' THEN
        RETURN sqlq_insert_group(p_task, p_args, p_options, NULL);
    END IF;
    v_options := sqlq_check_call(p_task, p_args, p_options);

    IF v_options ?| '{after,batch,child_of,order_key,order_on_failure,debounce_key,max_wait,fair_key,expires_in,expires_at}' THEN
        RETURN sqlq_insert_group(p_task, p_args, p_options, NULL);
    ELSIF v_options IS NULL THEN  -- This is enough if the task has no keys and no time.
        INSERT INTO sqlq_job_rows (task, args, queue, priority, created_at, run_at, state)
        SELECT p_task, coalesce(nullif(p_args[1], 'null'), '[]'), coalesce(t.queue, s.default_queue_name),
               coalesce(t.priority, (SELECT priority FROM sqlq_queues WHERE name = coalesce(t.queue, s.default_queue_name)),
                        s.default_priority), v_now, v_now, 'ready'
        FROM sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = p_task
        WHERE s.id = 1 AND num_nonnulls(t.wait, t.run_at, t.unique_key, t.unique_argument, t.limit_to, t.rate_to, t.key_rule, t.terms) = 0
          AND CASE WHEN v_may_compare_ids THEN NOT (SELECT are_behind FROM sqlq_compare_job_ids()) ELSE true END
        RETURNING id, sqlq_wake() INTO v_id;
        IF FOUND THEN
            RETURN ARRAY[v_id];
        END IF;
    END IF;

    WITH job AS (
        SELECT *, CASE WHEN unique_key IS NULL THEN id ELSE sqlq_take_unique_key(p_task, unique_key, id) END AS owner_id
        FROM (SELECT nextval('sqlq_job_rows_id_seq') AS id, queue, priority, default_priority, run_at, unique_key, limit_key,
                     rate_key, key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta
              FROM sqlq_apply_rules(p_task, v_options, v_now)
              WHERE coalesce(unique_argument, limit_argument, rate_argument) IS NULL AND terms IS NULL
                AND CASE WHEN v_may_compare_ids THEN NOT (SELECT are_behind FROM sqlq_compare_job_ids()) ELSE true END) numbered
    ), added AS (
        INSERT INTO sqlq_job_rows (
            id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key,
            key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta)
        SELECT id, p_task, coalesce(nullif(p_args[1], 'null'), '[]'), queue,
               coalesce(priority, (SELECT q.priority FROM sqlq_queues q WHERE q.name = job.queue), default_priority),
               v_now, run_at, CASE WHEN run_at > v_now THEN 'scheduled' ELSE 'ready' END,
               CASE WHEN run_at > v_now THEN run_at END, unique_key, limit_key, rate_key, key_rule, concurrency_key,
               concurrency_limit, max_attempts, max_run_time, meta
        FROM job WHERE id = owner_id
    )
    SELECT CASE WHEN id <> owner_id AND v_options -> 'mark_absorbed' = 'true' THEN -owner_id ELSE owner_id END,
           CASE WHEN run_at <= v_now THEN sqlq_wake() END, CASE WHEN id <> owner_id THEN sqlq_note_absorbed(ARRAY[owner_id], NULL) END
    INTO v_id FROM job;
    RETURN CASE WHEN FOUND THEN ARRAY[v_id] ELSE sqlq_insert_group(p_task, p_args, p_options, NULL) END;
END $$;
