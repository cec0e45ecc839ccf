-- sqlq_check_options(options): refuses the call unless the text is null, or an object of valid enqueue options, and names
-- the bad one.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_options;
CREATE VIEW sqlq_check_options (options) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_check_options_call INSTEAD OF INSERT ON sqlq_check_options
WHEN NEW.options IS NOT NULL
BEGIN
    INSERT INTO sqlq_check_json VALUES (
        NEW.options, 'options', (SELECT options_bytes FROM sqlq_size_limits), (SELECT options_depth FROM sqlq_size_limits));
    SELECT CASE
        WHEN instr(replace(NEW.options, '\\', ''), '\u0000') THEN RAISE(ABORT, 'sqlq: options must not contain a NUL character')
        WHEN json_array_length(NEW.options) > 0 THEN RAISE(ABORT, 'sqlq: options must be a JSON object')
    END;
    INSERT INTO sqlq_check_option_values VALUES ('[' || NEW.options || ']', FALSE);
END;
