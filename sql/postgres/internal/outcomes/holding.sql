-- sqlq_holding(job_id, task, holds_slot, freed_key, rate_gate, rate_until): what a claim holds, as sqlq_end_claims takes it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_holding(
    p_job_id bigint, p_task text, p_holds_slot boolean, p_freed_key text, p_rate_gate text, p_rate_until timestamptz)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('id', p_job_id, 'task', p_task, 'holds_slot', p_holds_slot, 'freed_key', p_freed_key,
                              'rate_gate', p_rate_gate, 'rate_until', p_rate_until)
$$;
