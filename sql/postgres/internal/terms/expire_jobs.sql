-- sqlq_expire_jobs(): cancels a page of the jobs whose expiry has passed, unless they are running.
-- PostgreSQL: returns their number.
-- Locks: tries the jobs and their unique keys.
CREATE OR REPLACE FUNCTION sqlq_expire_jobs() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_ids bigint[] := ARRAY(
        SELECT j.id FROM sqlq_terms t, LATERAL (
            SELECT id FROM sqlq_job_rows WHERE id = t.job_id AND process_id IS NULL AND expires_at <= v_now FOR UPDATE SKIP LOCKED) j
        -- A later enqueue that is still to be merged may bring a later expiry.
        WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.expires_at <= v_now AND sqlq_awaits_merge(t.debounce_line) IS NOT TRUE
        ORDER BY t.generation, t.expires_at LIMIT sqlq_size_limit('notes per round'));
BEGIN
    IF v_ids = '{}' THEN
        RETURN 0;
    END IF;
    v_ids := ARRAY(SELECT unnest(v_ids) EXCEPT SELECT unnest(sqlq_lock_unique_keys(v_ids)));
    -- With the keys locked, this sees the note of every duplicate that was absorbed.
    v_ids := ARRAY(SELECT unnest(v_ids) EXCEPT SELECT subject_id FROM sqlq_notes WHERE subject_id = ANY (v_ids) AND kind = 'expiry');
    UPDATE sqlq_job_rows SET error = CASE WHEN started_at IS NULL THEN 'Expired: it did not start in time' ELSE 'Expired: its time ran out before another attempt' END
    WHERE id = ANY (v_ids) AND (state NOT IN ('failed', 'cancelled') OR (state = 'failed' AND keeps_turn));
    RETURN sqlq_change_jobs('cancel', v_ids);
END $$;
