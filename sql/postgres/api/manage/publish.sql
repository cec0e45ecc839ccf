-- sqlq_publish(declarations): stores a release's rules, and lets sqlq_choose_rules say which are in force.
-- Every part of the JSON object is optional:
--   tasks        the rules of each task; sqlq_read_terms describes its "terms"
--   settings     all the settings; one that is left out has its default
--   queues       the priority of each queue that has one
--   overrides    single settings, or "queues", that the application's code gives
--   app          the application's name; an override that it gave before and now leaves out goes back to its default
--   fingerprint  names the release; without one, a publish changes only what no running release declares
--   starting     true if the caller is about to register with that fingerprint
--   only_new     true to leave out the tasks that are published already
-- Locks: waits for the settings row, which orders all changes to the rules. Readers never wait for them.
CREATE OR REPLACE FUNCTION sqlq_publish(declarations jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_fingerprint constant text := coalesce(declarations ->> 'fingerprint', '');
    v_awaited_until constant timestamptz := sqlq_now() + interval '30 minutes';  -- Jobs that it holds up fail after 60.
    v_order bigint;
BEGIN
    PERFORM FROM sqlq_settings FOR UPDATE;
    PERFORM sqlq_refuse_unfinished_copy();
    SELECT CASE WHEN v_fingerprint = '' THEN 0
                ELSE coalesce(max(release_order) FILTER (WHERE fingerprint = v_fingerprint), max(release_order) + 1, 1) END
    INTO v_order FROM sqlq_declarations;

    INSERT INTO sqlq_declarations (subject, name, fingerprint, release_order, body, app, awaited_until)
    SELECT 'task', task ->> 'name', v_fingerprint, v_order, task::text, declarations ->> 'app', v_awaited_until
    FROM jsonb_array_elements(declarations -> 'tasks') task
    WHERE NOT (declarations @> '{"only_new": true}' AND EXISTS (SELECT FROM sqlq_tasks WHERE name = task ->> 'name'))
    UNION ALL
    SELECT 'setting', s.name, v_fingerprint, v_order, coalesce(s.in_code, s.in_whole, 'null')::text,
           CASE WHEN s.in_code IS NOT NULL OR NOT s.has_whole THEN declarations ->> 'app' END, v_awaited_until
    FROM (
        SELECT name, declarations -> 'overrides' -> name AS in_code,
               CASE name WHEN 'queues' THEN declarations -> name ELSE declarations -> 'settings' -> name END AS in_whole,
               declarations ? CASE name WHEN 'queues' THEN name ELSE 'settings' END AS has_whole
        FROM unnest(ARRAY['queues', 'default_queue_name', 'default_priority', 'max_attempts', 'destroy_failed_jobs',
                          'preserve_finished_jobs', 'default_concurrency_control_period']) name) s
    WHERE s.in_code IS NOT NULL OR s.has_whole OR declarations ->> 'app' = (
        SELECT d.app FROM sqlq_declarations d WHERE d.subject = 'setting' AND d.name = s.name
        ORDER BY d.release_order DESC LIMIT 1)
    ON CONFLICT (subject, name, fingerprint) DO UPDATE
    SET body = excluded.body, app = excluded.app, awaited_until = v_awaited_until, in_force = false;

    -- While nothing runs there is no deploy to protect, so the last publish decides.
    IF NOT declarations @> '{"starting": true}' AND NOT EXISTS (SELECT FROM sqlq_processes WHERE fingerprint IS NOT NULL) THEN
        UPDATE sqlq_declarations SET awaited_until = NULL WHERE fingerprint <> v_fingerprint AND awaited_until IS NOT NULL;
    END IF;
    PERFORM sqlq_choose_rules();
    UPDATE sqlq_declarations SET awaited_until = NULL WHERE fingerprint = '' AND awaited_until IS NOT NULL;
    DELETE FROM sqlq_declarations d
    WHERE release_order BETWEEN 1 AND v_order - sqlq_size_limit('remembered releases') AND NOT in_force
      AND NOT EXISTS (SELECT FROM sqlq_processes p WHERE p.fingerprint = d.fingerprint);
END $$;
