-- sqlq_choose_rules(): for each task and each setting, puts in force the declaration of the newest release that
-- counts. A release counts while a registered process carries its fingerprint, or while it is awaited, as it is between
-- a deploy's migrate and its first supervisor. Where no such release declares something, it stays as it is.
-- Locks: waits for the settings row, then as sqlq_store_rules.
CREATE OR REPLACE FUNCTION sqlq_choose_rules() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_carried text[];
    v_tasks jsonb;
    v_settings jsonb;
    v_changes jsonb := '{}';
BEGIN
    PERFORM FROM sqlq_settings FOR UPDATE;
    v_carried := ARRAY(SELECT DISTINCT fingerprint FROM sqlq_processes WHERE fingerprint IS NOT NULL);
    -- A rule is awaited no longer once some process carries it, under whichever fingerprint.
    UPDATE sqlq_declarations d SET awaited_until = NULL
    WHERE awaited_until IS NOT NULL AND (awaited_until < sqlq_now() OR EXISTS (
        SELECT FROM sqlq_declarations same
        WHERE (same.subject, same.name, same.body) = (d.subject, d.name, d.body) AND same.fingerprint = ANY (v_carried)));

    WITH chosen AS (
        SELECT * FROM (
            SELECT DISTINCT ON (subject, name) * FROM sqlq_declarations
            WHERE awaited_until IS NOT NULL OR fingerprint = ANY (v_carried)
            ORDER BY subject, name, release_order DESC) newest
        WHERE NOT in_force
    ), marked AS (
        UPDATE sqlq_declarations d SET in_force = d.fingerprint = c.fingerprint
        FROM chosen c WHERE (d.subject, d.name) = (c.subject, c.name) AND (d.in_force OR d.fingerprint = c.fingerprint)
    )
    SELECT jsonb_agg(body::jsonb) FILTER (WHERE subject = 'task'),
           jsonb_object_agg(name, body::jsonb) FILTER (WHERE subject = 'setting')
    INTO v_tasks, v_settings FROM chosen;

    IF v_tasks IS NOT NULL THEN
        v_changes := jsonb_build_object('tasks', v_tasks);
    END IF;
    IF v_settings IS NOT NULL THEN
        SELECT v_changes || jsonb_build_object('settings', to_jsonb(s) || v_settings) INTO v_changes FROM sqlq_settings s;
    END IF;
    IF v_settings ? 'queues' THEN
        v_changes := v_changes || jsonb_build_object('queues', coalesce(nullif(v_settings -> 'queues', 'null'), '[]'));
    END IF;
    IF v_changes <> '{}' THEN
        PERFORM sqlq_store_rules(v_changes);
    END IF;
    -- A worker that could not follow a task's last rules may be able to follow these.
    DELETE FROM sqlq_unknown_tasks
    WHERE task IN (SELECT jsonb_array_elements(v_tasks) ->> 'name') OR process_id NOT IN (SELECT id FROM sqlq_processes);
END $$;
