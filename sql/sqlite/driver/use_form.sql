-- sqlq_use_form(form_key, reply): lets one of the dashboard's forms act once. With a null reply it counts a use of the key,
-- and otherwise it stores what the first use did. The result is one row: uses, and the stored reply.
-- SQLite: it replies with that row as a JSON object.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_use_form;
CREATE VIEW sqlq_use_form (form_key, reply) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_use_form_call INSTEAD OF INSERT ON sqlq_use_form
BEGIN
    INSERT INTO sqlq_forms (form_key, used_at, uses, reply) VALUES (NEW.form_key, (SELECT now FROM sqlq_clock), 1, NEW.reply)
    ON CONFLICT (form_key) DO UPDATE SET uses = uses + (NEW.reply IS NULL), reply = coalesce(NEW.reply, reply);
    UPDATE sqlq_scratch SET reply = (SELECT json_object('uses', uses, 'reply', f.reply) FROM sqlq_forms f WHERE form_key = NEW.form_key);
END;

-- statement: write
INSERT INTO sqlq_use_form (form_key, reply) VALUES (:form_key, :reply);
-- statement: reply
SELECT value ->> 'uses' AS uses, value ->> 'reply' AS reply FROM sqlq_reply;
