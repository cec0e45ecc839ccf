-- sqlq_end_claims(job_ids, have_run): gives up what the claims on these locked jobs hold: their places at gates, and the
-- rows of the unique keys that they freed. Jobs that have not run regain their keys.
-- Locks: as sqlq_release_limits. Tries the keys.
CREATE OR REPLACE FUNCTION sqlq_end_claims(p_job_ids bigint[], p_have_run boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_any record;
BEGIN
    SELECT bool_or(holds_slot) AS slot, count(rate_gate) > 0 AS rate, count(freed_key) > 0 AS key
    INTO v_any FROM sqlq_job_rows WHERE id = ANY (p_job_ids);
    IF v_any.slot THEN
        PERFORM sqlq_release_limits(p_job_ids);
    END IF;
    IF v_any.rate THEN
        PERFORM sqlq_release_rates(p_job_ids, p_have_run);
    END IF;
    IF v_any.key AND p_have_run THEN
        PERFORM sqlq_drop_freed_keys(p_job_ids);
    ELSIF v_any.key THEN
        PERFORM sqlq_regain_unique_keys(p_job_ids);
    END IF;
END $$;
