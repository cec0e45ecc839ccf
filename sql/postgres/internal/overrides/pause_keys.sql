-- sqlq_pause_keys(process_id, outcomes): for each job of the process whose outcome is 'snoozed' with "pause_key", adds an
-- override of 0 that lasts as long as the snooze. It is at the job's declared rate, or else its limit, or else its task.
-- Locks: the new rows. Waits for those of the jobs whose limits discard, to mark them as held.
CREATE OR REPLACE FUNCTION sqlq_pause_keys(p_process_id bigint, p_outcomes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    INSERT INTO sqlq_overrides (set_at, ends_at, capacity, layer, kind, name, override_key, subject, gate)
    SELECT v_now, v_now + make_interval(secs => least(max(wait), sqlq_size_limit('seconds'))), 0, 2, split_part(subject, ':', 1), name,
           CASE WHEN length(subject) > strpos(subject, ':') + length(name) THEN substr(subject, strpos(subject, ':') + length(name) + 2) END,
           subject, coalesce(gate, 'limit:pysqlq.task/' || name)
    FROM (
        SELECT o.wait, g.gate, coalesce(g.gate, 'limit:' || coalesce(t.current_name, j.task)) AS subject,
               coalesce(CASE WHEN starts_with(substr(g.gate, strpos(g.gate, ':') + 1), g.key_group || '/') THEN g.key_group END,
                        substr(g.gate, strpos(g.gate, ':') + 1), t.current_name, j.task) AS name
        FROM jsonb_array_elements(p_outcomes) given, jsonb_to_record(given) o (id bigint, outcome text, wait double precision)
        JOIN sqlq_job_rows j ON j.id = o.id LEFT JOIN sqlq_tasks t ON t.name = j.task LEFT JOIN LATERAL (
            SELECT gate, CASE WHEN is_rate THEN t.rate_group ELSE t.limit_group END AS key_group
            FROM sqlq_job_gates(j, t) WHERE turn > 0 AND NOT (is_rate AND t.is_overridden AND t.declared_rate_to IS NULL)
            ORDER BY turn DESC LIMIT 1) g ON true
        WHERE given @> '{"outcome": "snoozed", "pause_key": true}' AND o.wait > 0 AND j.process_id + 0 = p_process_id) paused
    GROUP BY gate, subject, name;
    UPDATE sqlq_job_rows SET was_held = true
    WHERE id = ANY (ARRAY(SELECT (o ->> 'id')::bigint FROM jsonb_array_elements(p_outcomes) o WHERE o @> '{"pause_key": true}'))
      AND process_id + 0 = p_process_id AND task IN (SELECT name FROM sqlq_tasks WHERE limit_discards);
END $$;
