-- sqlq_check_selection(selection): refuses the call and names the bad filter, if there is one.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_selection;
CREATE VIEW sqlq_check_selection (selection) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_check_selection_call INSTEAD OF INSERT ON sqlq_check_selection
BEGIN
    SELECT CASE
        WHEN iif(json_valid(NEW.selection), json_type(NEW.selection) <> 'object', 1)
            THEN RAISE(ABORT, 'sqlq: the selection must be a JSON object')
        -- SQLite would end the name there, and so match another one.
        WHEN instr(replace(NEW.selection, '\\', ''), '\u0000')
            THEN RAISE(ABORT, 'sqlq: the selection must not contain a NUL character')
    END;
    -- A bad JSON path is the one error whose text can be computed before 3.47.
    SELECT CASE
        WHEN key NOT IN ('state', 'queue', 'task') OR json_type(NEW.selection, '$.' || key) IS NULL
            THEN json_extract('{}', 'sqlq: unknown filter "' || substr(key, 1, 60) || '"')
        WHEN type NOT IN ('text', 'null') THEN json_extract('{}', 'sqlq: filter "' || key || '" must be text')
        WHEN key = 'state' AND value NOT IN ('scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled')
            THEN json_extract('{}', 'sqlq: unknown state "' || substr(value, 1, 60) || '"')
    END FROM json_each(NEW.selection);
END;
