-- sqlq_end_claims(job_ids, have_run): gives up what the claims on these jobs hold: their places at gates, and the unique
-- keys that they freed. Jobs that have not run regain their keys, where those are free.
-- Locks: as sqlq_free_limit_places. Tries the keys.
DROP PROCEDURE IF EXISTS sqlq_end_claims;
CREATE PROCEDURE sqlq_end_claims(p_job_ids LONGTEXT CHARSET utf8mb4, p_have_run BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any_slot, v_any_rate, v_any_key BOOLEAN;

    SELECT MAX(j.holds_slot), COUNT(j.rate_gate) > 0, COUNT(j.freed_key) > 0 INTO v_any_slot, v_any_rate, v_any_key
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
    IF v_any_slot THEN
        CALL sqlq_free_limit_places(p_job_ids);
    END IF;
    IF v_any_rate THEN
        CALL sqlq_free_rate_places(p_job_ids, p_have_run);
    END IF;
    IF v_any_key AND p_have_run THEN
        CALL sqlq_drop_freed_keys(p_job_ids);
    ELSEIF v_any_key THEN
        CALL sqlq_regain_unique_keys(p_job_ids);
    END IF;
END;
