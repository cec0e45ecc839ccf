-- The view sqlq_check_selection: checks the filters of a selection, and names the bad one, if there is one.
-- SQLite: it is asked as sqlq_scans is, and also checks the action and the range. reason says what is wrong, or is null.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_check_selection;
CREATE VIEW sqlq_check_selection AS
SELECT call.json AS request, CASE
    WHEN NOT EXISTS (SELECT 1 FROM sqlq_reached_states WHERE action IS call.value ->> 'action')
        THEN 'the action must be retry, restart, cancel, discard or run_now'
    WHEN json_type(call.value, '$.low_id') <> 'integer' OR json_type(call.value, '$.high_id') <> 'integer'
        THEN 'low_id and high_id must be integers'
    WHEN iif(json_valid(call.value ->> 'selection'), json_type(call.value ->> 'selection') <> 'object', 1)
        THEN 'the selection must be a JSON object'
    -- SQLite would end the name there, and so match another one.
    WHEN instr(replace(call.value ->> 'selection', '\\', ''), '\u0000') THEN 'the selection must not contain a NUL character'
    ELSE (
        SELECT max(CASE
            WHEN wanted IS NULL OR json_type(call.value ->> 'selection', '$.' || key) IS NULL THEN 'unknown filter "' || substr(key, 1, 60) || '"'
            WHEN type = 'null' OR (key = 'batch' AND type = 'text' AND CAST(value AS INTEGER) || '' = value) THEN NULL  -- An id may be in quotes.
            WHEN wanted IS NOT CASE WHEN type = 'text' THEN 'text' WHEN type IN ('integer', 'real') THEN 'a number' WHEN type = 'object' THEN 'an object'
                                    WHEN type = 'array' THEN (
                                        SELECT 'an array of ids' WHERE NOT EXISTS (SELECT 1 FROM json_each(filters.value) id
                                            WHERE id.type NOT IN ('integer', 'text') OR max(CAST(id.value AS INTEGER), 0) || '' <> id.value || '')) END
                THEN 'filter "' || key || '" must be ' || wanted
            WHEN key = 'state' AND value NOT IN ('scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled')
                THEN 'unknown state "' || substr(value, 1, 60) || '"'
            WHEN key = 'args' AND (SELECT count(*) > 20 OR max(a.key GLOB '*["\]*' OR a.type IN ('object', 'array')) FROM json_each(filters.value) a)
                THEN 'filter "args" must be an object of up to 20 plain names and single values' END)
        FROM (SELECT key, value, type,
                     CASE WHEN key IN ('state', 'queue', 'task', 'error', 'error_class', 'text', 'waits_on') THEN 'text'
                          WHEN key IN ('batch', 'since', 'until') THEN 'a number' WHEN key IN ('args', 'positions') THEN 'an object'
                          WHEN key = 'ids' THEN 'an array of ids' END AS wanted
              FROM json_each(call.value ->> 'selection')) filters)
    END AS reason
FROM json_each call;
