-- The view sqlq_windows: asked as sqlq_scans is, it chooses the part of the range to read. Its reply is a JSON object of states,
-- with commas between, source, low_id, high_id and next_id. The source is 'ids' if the selection has them, 'indexes' if the states
-- have their own, and otherwise the whole 'range'.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_windows;
CREATE VIEW sqlq_windows AS
SELECT call.json AS request, (
    WITH given AS (
        SELECT call.value ->> 'low_id' AS low_id, call.value ->> 'high_id' AS high_id, call.value ->> 'newest_first' AS is_down, (
            SELECT coalesce(group_concat(value), '') FROM json_each(CASE call.value ->> 'action'
                WHEN 'retry' THEN '["failed", "cancelled"]'
                WHEN 'restart' THEN '["failed", "cancelled"]'
                WHEN 'cancel' THEN '["scheduled", "ready", "blocked", "claimed"]'
                WHEN 'discard' THEN '["scheduled", "ready", "blocked", "finished", "failed", "cancelled"]'
                WHEN 'run_now' THEN '["scheduled"]'
                ELSE '["scheduled", "ready", "blocked", "claimed", "finished", "failed", "cancelled"]' END)
            WHERE value = coalesce(call.value ->> 'selection' ->> 'state', value)) AS states
    ), edge AS MATERIALIZED (
        SELECT *, CASE
        WHEN states IN ('', 'claimed') THEN NULL
        WHEN NOT instr('failed,cancelled', states) THEN iif(is_down,
            (SELECT id FROM sqlq_job_rows NOT INDEXED WHERE id BETWEEN low_id AND high_id ORDER BY id DESC LIMIT 1 OFFSET 10000),
            (SELECT id FROM sqlq_job_rows NOT INDEXED WHERE id BETWEEN low_id AND high_id ORDER BY id LIMIT 1 OFFSET 10000))
        WHEN is_down THEN (
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
            WHERE state = 'failed' AND id BETWEEN low_id AND iif(instr(states, 'failed'), high_id, NULL)
            UNION ALL
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
            WHERE state = 'cancelled' AND id BETWEEN low_id AND iif(instr(states, 'cancelled'), high_id, NULL)
            ORDER BY 1 DESC LIMIT 1 OFFSET 10000)
        ELSE (
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
            WHERE state = 'failed' AND id BETWEEN low_id AND iif(instr(states, 'failed'), high_id, NULL)
            UNION ALL
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended
            WHERE state = 'cancelled' AND id BETWEEN low_id AND iif(instr(states, 'cancelled'), high_id, NULL)
            ORDER BY 1 LIMIT 1 OFFSET 10000)
        END AS next_id FROM given)
    SELECT json_object('states', states, 'next_id', next_id,
                       'source', CASE WHEN call.value ->> 'selection' ->> 'ids' IS NOT NULL THEN 'ids'
                                      WHEN states = 'claimed' OR instr('failed,cancelled', states) THEN 'indexes' ELSE 'range' END,
                       'low_id', coalesce(iif(is_down, next_id + 1, NULL), low_id),
                       'high_id', coalesce(iif(is_down, NULL, next_id - 1), high_id))
    FROM edge) AS reply
FROM json_each call;
