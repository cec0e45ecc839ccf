-- The view sqlq_scans: reads up to 10,000 jobs in id order, from one end of a range, and gives those that pass the filters,
-- and that the action applies to if it is not null. next_id is where to go on from, or null if it came to the other end. One
-- statement chooses the jobs, so none is missed as it moves between states.
-- SQLite: it is a view, and not a trigger, so that a search needs no write lock. A view takes no parameters, but json_each
-- does, as a hidden column. So ask with request = json_array(a JSON object of action, selection as text, low_id, high_id and
-- newest_first). Its reply is a JSON object of job_ids and next_id.
-- Locks: none.

-- The view sqlq_windows is asked as sqlq_scans is, and chooses the part of the range to read. Its reply is the object that
-- sqlq_keep_matching takes.
DROP VIEW IF EXISTS sqlq_windows;
CREATE VIEW sqlq_windows AS
SELECT call.json AS request, (
    WITH given AS (
        SELECT call.value ->> 'low_id' AS low_id, call.value ->> 'high_id' AS high_id, call.value ->> 'newest_first' AS is_down, (
            SELECT coalesce(group_concat(value), '') FROM sqlq_reached_states reached, json_each(reached.states)
            WHERE reached.action IS call.value ->> 'action'
              AND value = coalesce(call.value ->> 'selection' ->> 'state', value)) AS states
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
    SELECT json_object('selection', call.value ->> 'selection', 'states', states, 'next_id', next_id,
                       'source', CASE WHEN call.value ->> 'selection' ->> 'ids' IS NOT NULL THEN 'ids'
                                      WHEN states = 'claimed' OR instr('failed,cancelled', states) THEN 'indexes' ELSE 'range' END,
                       'low_id', coalesce(iif(is_down, next_id + 1, NULL), low_id),
                       'high_id', coalesce(iif(is_down, NULL, next_id - 1), high_id))
    FROM edge) AS reply
FROM json_each call;

DROP VIEW IF EXISTS sqlq_scans;
CREATE VIEW sqlq_scans AS
SELECT call.json AS request, (
    SELECT reply FROM sqlq_keep_matching WHERE request = '[' || coalesce(
        -- A bad JSON path is the one error that a view can raise.
        json_extract('{}', 'sqlq: ' || (SELECT reason FROM sqlq_check_selection WHERE request = call.json)),
        (SELECT reply FROM sqlq_windows WHERE request = call.json)) || ']') AS reply
FROM json_each call;
