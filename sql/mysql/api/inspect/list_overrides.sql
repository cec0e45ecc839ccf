-- CALL sqlq_list_overrides(gates, after_id, page_size): a page of the overrides that have not ended, in the order that they were set.
-- gates is null for all, or a JSON array of names. A row has id, kind, name, key, capacity, per, set_at, ends_at, is_pause and gate.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_overrides;
CREATE PROCEDURE sqlq_list_overrides(p_gates LONGTEXT CHARSET utf8mb4, p_after_id BIGINT, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    SELECT o.id, o.kind, CONVERT(o.name USING utf8mb4) AS name, CONVERT(o.override_key USING utf8mb4) AS `key`, o.capacity, o.per,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', o.set_at) / 1e6 AS set_at, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', o.ends_at) / 1e6 AS ends_at,
           o.layer = 2 AS is_pause, CONVERT(o.gate USING utf8mb4) AS gate
    FROM ((SELECT id FROM sqlq_live_overrides WHERE p_gates IS NULL AND id > p_after_id ORDER BY id LIMIT p_page_size)
          UNION
          (SELECT l.id FROM JSON_TABLE(p_gates, '$[*]' COLUMNS (name VARCHAR(520) CHARSET utf8mb4 PATH '$')) given
           STRAIGHT_JOIN sqlq_live_overrides l ON l.gate = CAST(given.name AS BINARY) WHERE l.id > p_after_id)) page
    STRAIGHT_JOIN sqlq_overrides o ON o.id = page.id ORDER BY o.id LIMIT p_page_size;
END;
