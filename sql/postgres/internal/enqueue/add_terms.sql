-- sqlq_add_terms(task, job_ids, new_ids, order_keys, debounce_keys, fair_keys, expires_at): puts the order, debounce, fair
-- key and expiry of new jobs into effect.
-- PostgreSQL: it adds their rows to sqlq_terms, with a note of each key. If there are new_ids, a job whose id is not its new
-- one was a duplicate.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_add_terms(
    p_task text, p_job_ids bigint[], p_new_ids bigint[], p_order_keys text[], p_debounce_keys text[], p_fair_keys text[],
    p_expires_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_generation constant bigint := sqlq_own_generation();
BEGIN
    WITH added AS (
        INSERT INTO sqlq_terms (job_id, place, order_key, debounce_line, expires_at, generation)
        SELECT id, id, order_key, length(p_task) || ':' || p_task || debounce_key, p_expires_at, v_generation
        FROM unnest(p_job_ids, p_new_ids, p_order_keys, p_debounce_keys) job (id, new_id, order_key, debounce_key)
        WHERE id = coalesce(new_id, id) AND num_nonnulls(order_key, debounce_key, p_expires_at) > 0
        RETURNING order_key, debounce_line
    )
    INSERT INTO sqlq_notes (generation, kind, line, due_at)
    SELECT v_generation, 'debounce', debounce_line, (SELECT sqlq_now()) FROM added WHERE debounce_line IS NOT NULL
    UNION SELECT v_generation, 'turn', order_key, (SELECT sqlq_now()) FROM added WHERE order_key IS NOT NULL
    UNION SELECT v_generation, 'fair', NULL, 'epoch' WHERE array_remove(p_fair_keys, NULL) <> '{}' AND (SELECT NOT is_used FROM sqlq_fairness WHERE id = 1);
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
