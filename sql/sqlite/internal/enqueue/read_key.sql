-- sqlq_read_key(args, name, position): sets sqlq_scratch.read_key to the argument with that name or position. It is null
-- unless the value is a 64-bit integer, or printable ASCII that fits a key.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_read_key;
CREATE VIEW sqlq_read_key (args, name, position) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_read_key_call INSTEAD OF INSERT ON sqlq_read_key
BEGIN
    UPDATE sqlq_scratch SET read_key = (
        SELECT CASE WHEN typeof(given ->> '$') = 'integer' AND json_type(given) = 'integer' THEN CAST(given ->> '$' AS TEXT)
                    -- Text functions stop at a NUL, so its escape is looked for instead.
                    WHEN json_type(given) = 'text' AND given ->> '$' NOT GLOB '*[^ -~]*'
                         AND length(given ->> '$') BETWEEN 1 AND key_bytes
                         AND NOT instr(replace(given, '\\', ''), '\u0000') THEN given ->> '$' END
        FROM sqlq_size_limits, (
            SELECT coalesce(NEW.args -> ('$[' || NEW.position || ']'), NEW.args -> ('$."' || NEW.name || '"'),
                            NEW.args -> ('$."$args"[' || NEW.position || ']'),
                            NEW.args -> ('$."$kwargs"."' || NEW.name || '"')) AS given));
END;
