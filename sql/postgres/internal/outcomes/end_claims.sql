-- sqlq_end_claims(holdings, have_run): gives up what the claims on these jobs hold: their places at gates, and the unique
-- keys that they freed. Jobs that have not run regain their keys, where those are free.
-- PostgreSQL: holdings is a JSON array from sqlq_holding, since the row of a job that has succeeded is gone.
-- Locks: as sqlq_free_limit_places. Tries the keys.

-- Describes what one claim holds.
CREATE OR REPLACE FUNCTION sqlq_holding(
    p_job_id bigint, p_task text, p_holds_slot boolean, p_freed_key text, p_rate_gate text, p_rate_until timestamptz)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('id', p_job_id, 'task', p_task, 'holds_slot', p_holds_slot, 'freed_key', p_freed_key,
                              'rate_gate', p_rate_gate, 'rate_until', p_rate_until)
$$;

CREATE OR REPLACE FUNCTION sqlq_end_claims(p_holdings jsonb, p_have_run boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_any record;
BEGIN
    SELECT array_agg(id) AS ids, bool_or(holds_slot) AS slot, count(rate_gate) > 0 AS rate, count(freed_key) > 0 AS key
    INTO v_any FROM jsonb_to_recordset(p_holdings) held (id bigint, holds_slot boolean, rate_gate text, freed_key text);
    IF v_any.slot THEN
        PERFORM sqlq_free_limit_places(v_any.ids);
    END IF;
    IF v_any.rate THEN
        PERFORM sqlq_free_rate_places(p_holdings, p_have_run);
    END IF;
    IF v_any.key AND p_have_run THEN
        PERFORM sqlq_drop_freed_keys(p_holdings);
    ELSIF v_any.key THEN
        PERFORM sqlq_regain_unique_keys(v_any.ids);
    END IF;
END $$;
