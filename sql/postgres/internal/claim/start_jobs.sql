-- sqlq_start_jobs(process, rank, job_ids, start_within): claims admitted jobs. They take their places at their gates, and
-- free their unique keys.
-- A place is held for start_within longer, since the job's code may start that much later. A rate's window is always a
-- little longer, for a worker that promises no such time.
-- PostgreSQL: a job that lacks keys is claimed only to have them computed.
-- Locks: none beyond the jobs, their keys and their gates, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_start_jobs(
    p_process sqlq_processes, p_rank integer, p_job_ids bigint[], p_start_within double precision)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_any_key boolean;
BEGIN
    WITH claimed AS (
        UPDATE sqlq_job_rows j
        SET state = 'claimed', process_id = p_process.id, claim_seq = p_process.seq, claim_rank = p_rank,
            attempts = attempts + 1, started_at = v_now,
            (needs_keys, unique_key, freed_key) = (
                SELECT lacks, CASE WHEN lacks THEN j.unique_key END, CASE WHEN NOT lacks THEN j.unique_key END
                FROM (SELECT EXISTS (SELECT FROM sqlq_tasks t WHERE t.name = j.task AND sqlq_lacks_keys(j, t)) AS lacks OFFSET 0) keys),
            (holds_slot, rate_gate, rate_until) = (
                SELECT count(*) FILTER (WHERE NOT g.is_rate) > 0, max(g.gate) FILTER (WHERE g.is_rate),
                       v_now + make_interval(secs => max(g.lasts + greatest(p_start_within, least(g.lasts * 0.02, 0.1)))
                                                     FILTER (WHERE g.is_rate))
                FROM (SELECT) job LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g)
        WHERE id = ANY (p_job_ids) RETURNING id, freed_key, holds_slot, rate_gate, rate_until
    ), slots AS (
        INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
        SELECT j.id, g.gate, v_now + make_interval(secs => g.lasts + coalesce(p_start_within, 0)), 1
        FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
        WHERE j.id = ANY (ARRAY(SELECT id FROM claimed WHERE holds_slot)) AND NOT g.is_rate
        UNION ALL
        SELECT min(id), rate_gate, rate_until, count(*) FROM claimed WHERE rate_gate IS NOT NULL GROUP BY rate_gate, rate_until
    )
    SELECT count(freed_key) > 0 INTO v_any_key FROM claimed;
    IF v_any_key THEN
        PERFORM sqlq_free_unique_keys(p_job_ids);
    END IF;
END $$;
