-- sqlq_insert_jobs(task, args[], options): sqlq_insert_group, for jobs with no options of their own.
-- The commonest call is made here, in one statement that is much quicker to start: one job, with no key to read and no
-- sequence to catch up.
-- Locks: as sqlq_insert_group.
CREATE OR REPLACE FUNCTION sqlq_insert_jobs(p_task text, p_args text[], p_options text) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_options jsonb;
    v_id bigint;
BEGIN
    IF cardinality(p_args) = 1 THEN
        v_options := sqlq_check_call(p_task, p_args, p_options);
        WITH job AS (
            SELECT *, CASE WHEN unique_key IS NULL THEN id ELSE sqlq_take_unique_key(p_task, unique_key, id) END AS owner_id
            FROM (SELECT nextval('sqlq_job_rows_id_seq') AS id, queue, priority, default_priority, run_at, unique_key, limit_key,
                         rate_key, key_rule, concurrency_key, concurrency_limit, max_attempts, max_run_time, meta
                  FROM sqlq_apply_rules(p_task, v_options, v_now), sqlq_compare_job_ids()
                  WHERE coalesce(unique_argument, limit_argument, rate_argument) IS NULL
                    AND CASE current_setting('transaction_isolation') WHEN 'serializable' THEN true ELSE NOT are_behind END) numbered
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
        SELECT owner_id, CASE WHEN run_at <= v_now THEN sqlq_wake() END INTO v_id FROM job;
        IF FOUND THEN
            RETURN ARRAY[v_id];
        END IF;
    END IF;
    RETURN sqlq_insert_group(p_task, p_args, p_options, NULL);
END $$;
