-- sqlq_apply_rules(task, options, now): what a job gets from these checked options and the published rules, as one row.
-- The priority is null where it is left to the job's queue. An argument is named only where its key is still to be read.
-- The planner inlines this function.
-- Locks: none.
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
