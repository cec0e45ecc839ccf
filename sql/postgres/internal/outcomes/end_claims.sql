-- sqlq_end_claims(holdings, have_run): gives up what claims hold: their places at gates, and the rows of the unique keys
-- that they freed. Jobs that have not run regain their keys. holdings is a JSON array from sqlq_holding, since the row of a
-- job that has succeeded is gone.
-- Locks: as sqlq_release_limits. Tries the keys.
CREATE OR REPLACE FUNCTION sqlq_end_claims(p_holdings jsonb, p_have_run boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_any record;
BEGIN
    SELECT array_agg(id) AS ids, bool_or(holds_slot) AS slot, count(rate_gate) > 0 AS rate, count(freed_key) > 0 AS key
    INTO v_any FROM jsonb_to_recordset(p_holdings) held (id bigint, holds_slot boolean, rate_gate text, freed_key text);
    IF v_any.slot THEN
        PERFORM sqlq_release_limits(v_any.ids);
    END IF;
    IF v_any.rate THEN
        PERFORM sqlq_release_rates(p_holdings, p_have_run);
    END IF;
    IF v_any.key AND p_have_run THEN
        PERFORM sqlq_drop_freed_keys(p_holdings);
    ELSIF v_any.key THEN
        PERFORM sqlq_regain_unique_keys(v_any.ids);
    END IF;
END $$;
