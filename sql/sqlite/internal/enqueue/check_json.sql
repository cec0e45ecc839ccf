-- sqlq_check_json(text, what, max_bytes, max_depth): refuses the call unless the text is null, or a JSON object or array
-- within the limits. `what` names the value in the error.
-- SQLite: `what` is 'arguments' or 'options'.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_json;
CREATE VIEW sqlq_check_json (text, what, max_bytes, max_depth) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_json_call INSTEAD OF INSERT ON sqlq_check_json
WHEN NEW.text IS NOT NULL
BEGIN
    SELECT CASE NEW.what || ' ' || CASE
            WHEN length(CAST(NEW.text AS BLOB)) > NEW.max_bytes THEN 'large'
            WHEN NOT json_valid(NEW.text) THEN iif(
                length(NEW.text) - length(replace(replace(NEW.text, '[', ''), '{', '')) < 1000, 'invalid', 'unreadable')
            WHEN json_type(NEW.text) NOT IN ('object', 'array', 'null') THEN 'scalar'
            WHEN length(NEW.text) - length(replace(replace(NEW.text, '[', ''), '{', '')) < NEW.max_depth THEN NULL
            WHEN EXISTS (
                WITH RECURSIVE nested (part, level) AS (
                    SELECT NEW.text, 0
                    UNION ALL
                    SELECT iif(e.type IN ('object', 'array'), e.value, NULL), level + 1 FROM nested, json_each(part) e
                    WHERE part IS NOT NULL AND (e.type IN ('object', 'array') OR level + 1 = NEW.max_depth))
                SELECT 1 FROM nested WHERE level = NEW.max_depth) THEN 'deep'
        END
        WHEN 'arguments large' THEN RAISE(ABORT, 'sqlq: arguments are larger than 2097152 bytes')
        WHEN 'arguments invalid' THEN RAISE(ABORT, 'sqlq: arguments are not valid JSON')
        WHEN 'arguments unreadable' THEN RAISE(ABORT, 'sqlq: arguments are not valid JSON, or are nested more than 30 levels deep')
        WHEN 'arguments scalar' THEN RAISE(ABORT, 'sqlq: arguments must be a JSON object or array')
        WHEN 'arguments deep' THEN RAISE(ABORT, 'sqlq: arguments are nested more than 30 levels deep')
        WHEN 'options large' THEN RAISE(ABORT, 'sqlq: options are larger than 262144 bytes')
        WHEN 'options invalid' THEN RAISE(ABORT, 'sqlq: options are not valid JSON')
        WHEN 'options unreadable' THEN RAISE(ABORT, 'sqlq: options are not valid JSON, or are nested more than 16 levels deep')
        WHEN 'options scalar' THEN RAISE(ABORT, 'sqlq: options must be a JSON object or array')
        WHEN 'options deep' THEN RAISE(ABORT, 'sqlq: options are nested more than 16 levels deep')
    END;
END;
