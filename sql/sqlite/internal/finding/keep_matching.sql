-- The view sqlq_keep_matching: the jobs that pass every filter of a checked selection. This file alone says what the filters
-- mean.
-- SQLite: it is asked in the manner of sqlq_scans, and replies as that does. The object has selection, states with commas
-- between, source, low_id, high_id and next_id. The source is 'ids' if the selection has them, 'indexes' if the states have
-- their own, and otherwise the whole 'range'.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_keep_matching;
CREATE VIEW sqlq_keep_matching AS
SELECT call.json AS request, (
    WITH f AS (
        SELECT call.value ->> 'states' AS states,
               selection ->> 'queue' AS queue, selection ->> 'task' AS task, selection ->> 'waits_on' AS waits_on,
               (selection ->> 'batch') + 0 AS batch, selection ->> 'since' AS since, selection ->> 'until' AS until,
               selection ->> 'error' AS error, selection ->> 'error_class' AS error_class, lower(selection ->> 'text') AS text,
               substr(json_quote(lower(selection ->> 'text')), 2, length(json_quote(selection ->> 'text')) - 2) AS escaped_text,
               selection ->> 'args' AS args, selection ->> 'positions' AS positions,
               (SELECT iif(type = 'text', value, selection -> 'args' -> ('$."' || key || '"')) FROM json_each(selection ->> 'args')
                ORDER BY length(value) DESC LIMIT 1) AS a_value
        FROM (SELECT call.value ->> 'selection' AS selection) LIMIT 1  -- With a limit, each filter is read only once.
    ), spans (first_id, last_id) AS MATERIALIZED (
        SELECT call.value ->> 'low_id', call.value ->> 'high_id' WHERE call.value ->> 'source' = 'range'
        UNION ALL
        SELECT DISTINCT value, value FROM json_each(replace(call.value ->> 'selection' ->> 'ids', '"', ''))
        WHERE value BETWEEN call.value ->> 'low_id' AND call.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_by_claim
        WHERE call.value ->> 'source' = 'indexes' AND call.value ->> 'states' = 'claimed' AND process_id IS NOT NULL
          AND id BETWEEN call.value ->> 'low_id' AND call.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
        WHERE call.value ->> 'source' = 'indexes' AND instr(call.value ->> 'states', 'failed') AND state = 'failed'
          AND id BETWEEN call.value ->> 'low_id' AND call.value ->> 'high_id'
        UNION ALL
        SELECT id, id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
        WHERE call.value ->> 'source' = 'indexes' AND instr(call.value ->> 'states', 'cancelled') AND state = 'cancelled'
          AND id BETWEEN call.value ->> 'low_id' AND call.value ->> 'high_id'
    ), lined AS (
        SELECT *, substr(error, 1, min(instr(error || char(10), char(10)) - 1, 1000)) AS headline FROM sqlq_job_rows NOT INDEXED
    )
    SELECT json_object('job_ids', json_group_array(j.id), 'next_id', call.value ->> 'next_id')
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
FROM json_each call;
