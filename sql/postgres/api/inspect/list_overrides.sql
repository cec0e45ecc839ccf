-- sqlq_list_overrides(gates, after_id, page_size): a page of the overrides that have not ended, in the order that they were set.
-- gates is null for all, or a JSON array of names. A row has id, kind, name, key, capacity, per, set_at, ends_at, is_pause and gate.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_overrides(gates jsonb, after_id bigint, page_size integer)
RETURNS TABLE (id bigint, kind text, name text, key text, capacity integer, per double precision, set_at double precision,
               ends_at double precision, is_pause boolean, gate text)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_gates constant text[] := ARRAY(SELECT jsonb_array_elements_text(gates));
BEGIN
    RETURN QUERY
    SELECT o.id, o.kind, o.name, o.override_key, o.capacity, o.per, date_part('epoch', o.set_at), date_part('epoch', o.ends_at), o.layer = 2, o.gate
    FROM sqlq_live_overrides(v_now) o WHERE (gates IS NULL OR o.gate = ANY (v_gates)) AND o.id > after_id ORDER BY o.id LIMIT page_size;
END $$;
