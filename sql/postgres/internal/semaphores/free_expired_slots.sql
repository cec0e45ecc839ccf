-- sqlq_free_expired_slots(): frees up to 1,000 expired slots.
-- Locks: as sqlq_free_slots.
CREATE OR REPLACE FUNCTION sqlq_free_expired_slots() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_ids constant bigint[] := ARRAY(
        SELECT id FROM sqlq_slots WHERE generation = ANY (sqlq_live_generations('slots')) AND expires_at <= v_now ORDER BY generation, expires_at LIMIT 1000);
BEGIN
    IF v_ids <> '{}' THEN
        PERFORM sqlq_free_slots(v_ids);
    END IF;
END $$;
