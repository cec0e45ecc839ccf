-- The view sqlq_scans: reads up to 10,000 jobs in id order, from one end of a range. Its reply is a JSON object. job_ids has
-- those that pass the filters, and that the action applies to if it is not null. next_id is where to go on from, or null if it
-- came to the other end. This is the one place where this dialect says what the filters mean.
-- It is a view, and not a trigger, so that a search needs no write lock. A view takes no parameters, but json_each does, as a
-- hidden column. So ask with request = json_array(a JSON object of action, selection as text, low_id, high_id and newest_first).
-- Locks: none.
DROP VIEW IF EXISTS sqlq_scans;
CREATE VIEW sqlq_scans AS
SELECT call.json AS request, (
    WITH f AS (
        SELECT part.value ->> 'states' AS states,
               selection ->> 'queue' AS queue, selection ->> 'task' AS task, selection ->> 'waits_on' AS waits_on,
               selection ->> 'batch' AS batch, selection ->> 'since' AS since, selection ->> 'until' AS until,
               selection ->> 'error' AS error, selection ->> 'error_class' AS error_class, lower(selection ->> 'text') AS text,
               substr(json_quote(lower(selection ->> 'text')), 2, length(json_quote(selection ->> 'text')) - 2) AS escaped_text,
               selection ->> 'args' AS args, selection ->> 'positions' AS positions,
               (SELECT iif(type = 'text', value, selection -> 'args' -> ('$."' || key || '"')) FROM json_each(selection ->> 'args')
                ORDER BY length(value) DESC LIMIT 1) AS a_value
        FROM (SELECT call.value ->> 'selection' AS selection) LIMIT 1  -- With a limit, each filter is read only once.
    ), spans (first_id, last_id) AS MATERIALIZED (
        SELECT part.value ->> 'low_id', part.value ->> 'high_id' WHERE part.value ->> 'source' = 'range'
        UNION ALL
        SELECT DISTINCT value, value FROM json_each(call.value ->> 'selection' ->> 'ids')
        WHERE value BETWEEN part.value ->> 'low_id' AND part.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_by_claim
        WHERE part.value ->> 'source' = 'indexes' AND part.value ->> 'states' = 'claimed' AND process_id IS NOT NULL
          AND id BETWEEN part.value ->> 'low_id' AND part.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
        WHERE part.value ->> 'source' = 'indexes' AND instr(part.value ->> 'states', 'failed') AND state = 'failed'
          AND id BETWEEN part.value ->> 'low_id' AND part.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
        WHERE part.value ->> 'source' = 'indexes' AND instr(part.value ->> 'states', 'cancelled') AND state = 'cancelled'
          AND id BETWEEN part.value ->> 'low_id' AND part.value ->> 'high_id'
    ), lined AS (
        SELECT *, substr(error, 1, min(instr(error || char(10), char(10)) - 1, 1000)) AS headline FROM sqlq_job_rows NOT INDEXED
    )
    SELECT json_object('job_ids', json_group_array(j.id), 'next_id', part.value ->> 'next_id')
    FROM f CROSS JOIN spans CROSS JOIN lined j
    WHERE j.id BETWEEN first_id AND last_id AND instr(f.states, j.state)
      AND (f.queue IS NULL OR j.queue = f.queue)
      AND (f.task IS NULL OR j.task = f.task)
      AND (f.waits_on IS NULL OR j.waits_on = f.waits_on)
      AND (f.batch IS NULL OR j.batch_id = f.batch)
      AND (f.since IS NULL OR coalesce(j.finished_at, j.started_at, j.created_at) >= f.since)
      AND (f.until IS NULL OR coalesce(j.finished_at, j.started_at, j.created_at) <= f.until)
      AND (f.error IS NULL OR instr(headline, f.error))
      AND (f.error_class IS NULL OR coalesce(substr(headline, 1, min(instr(headline || ':', ':') - 1, 200)), '') = f.error_class)
      AND (f.text IS NULL OR instr(lower(j.args), f.escaped_text) OR instr(lower(j.task), f.text) OR instr(lower(headline), f.text)
           OR (f.text <> f.escaped_text AND instr(lower(j.args), f.text)))
      -- Parsing is slow, so it is kept for the arguments that have one of the values somewhere, or might have it escaped.
      AND (f.a_value IS NULL OR ((instr(j.args, f.a_value) OR instr(j.args, '\')) AND NOT EXISTS (
          SELECT 1 FROM (
              SELECT *, iif(whole -> '$."$type"' IS NULL, whole, whole -> 'value') AS bare FROM (
                  SELECT *, coalesce(j.args -> ('$' || name), j.args -> ('$."$kwargs"' || name),
                                     j.args -> ('$[' || position || ']'), j.args -> ('$."$args"[' || position || ']')) AS whole FROM (
                      SELECT *, coalesce((SELECT value ->> ('$' || name) FROM json_each(f.positions) WHERE key = j.task),
                                         (SELECT t.positions ->> ('$' || wanted.name) FROM sqlq_tasks t WHERE t.name = j.task)) AS position
                      FROM (SELECT '."' || key || '"' AS name, type, iif(type = 'text', value, f.args -> ('$."' || key || '"')) AS text
                            FROM json_each(f.args)) wanted LIMIT -1) LIMIT -1))
          WHERE CASE WHEN json_type(bare) = 'text' THEN type = 'text' AND bare ->> '$' = text
                     WHEN json_type(bare) NOT IN ('object', 'array') THEN bare = text END IS NOT TRUE)))
) AS reply
FROM json_each call CROSS JOIN json_each('[' || coalesce(
    -- A bad JSON path is the one error that a view can raise.
    json_extract('{}', 'sqlq: ' || (SELECT reason FROM sqlq_refusals WHERE request = call.json)),
    (SELECT reply FROM sqlq_windows WHERE request = call.json)) || ']') part;
