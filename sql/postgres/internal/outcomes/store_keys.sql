-- sqlq_store_keys(job_ids, outcomes): stores the keys that came with the 'keyed' outcomes of jobs that a process holds.
-- PostgreSQL: it returns the outcomes, in which such a one has become 'unknown' if its keys are not those of the rule in
-- force.
-- Locks: none beyond the jobs, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_store_keys(p_job_ids bigint[], p_outcomes jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_job_rows j SET (limit_key, rate_key, key_rule) = (
        SELECT coalesce(left(o.limit_key, sqlq_size_limit('key bytes')), CASE WHEN is_current THEN j.limit_key END),
               coalesce(left(o.rate_key, sqlq_size_limit('key bytes')), CASE WHEN is_current THEN j.rate_key END),
               coalesce(left(o.key_rule, sqlq_size_limit('key bytes')), rule.key_rule)
        FROM jsonb_to_record(p_outcomes -> j.id::text) o (limit_key text, rate_key text, key_rule text), (
            SELECT max(t.key_rule) AS key_rule, coalesce(bool_or(t.key_rule IS NULL OR t.key_rule = j.key_rule), false) AS is_current
            FROM sqlq_tasks t WHERE t.name = j.task) rule)
    WHERE id = ANY (p_job_ids);
    RETURN p_outcomes || coalesce((
        SELECT jsonb_object_agg(j.id, jsonb_build_object(
                   'outcome', 'unknown', 'error', 'Unknown task: its limit or rate is from another release than the worker''s'))
        FROM sqlq_job_rows j
        WHERE j.id = ANY (p_job_ids) AND (SELECT sqlq_lacks_keys(j, t) FROM sqlq_tasks t WHERE t.name = j.task)), '{}');
END $$;
