-- sqlq_use_form(form_key, reply): lets one of the dashboard's forms act once. With a null reply it counts a use of the key,
-- and otherwise it stores what the first use did. The result is one row: uses, and the stored reply.
-- Locks: waits for the key's row.
CREATE OR REPLACE FUNCTION sqlq_use_form(p_form_key text, p_reply text, OUT uses integer, OUT reply text)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    INSERT INTO sqlq_forms AS f (form_key, used_at, uses, reply) VALUES (p_form_key, sqlq_now(), 1, p_reply)
    ON CONFLICT (form_key) DO UPDATE SET uses = f.uses + (p_reply IS NULL)::integer, reply = coalesce(p_reply, f.reply)
    RETURNING uses, reply
$$;
