-- list_overrides(gates, after_id, page_size): a page of the overrides that have not ended, in the order that they were set.
-- gates is null for all, or a JSON array of names. A row has id, kind, name, key, capacity, per, set_at, ends_at, is_pause and gate.
-- Locks: none.

-- statement: read
SELECT id, kind, name, override_key AS key, capacity, per, set_at, ends_at, layer = 2 AS is_pause, gate FROM (
    SELECT * FROM (SELECT * FROM sqlq_live_overrides WHERE :gates IS NULL AND id > :after_id ORDER BY id LIMIT :page_size)
    UNION
    SELECT o.* FROM json_each(:gates) given CROSS JOIN sqlq_live_overrides o ON o.gate = given.value WHERE +o.id > :after_id)
ORDER BY id LIMIT :page_size;
