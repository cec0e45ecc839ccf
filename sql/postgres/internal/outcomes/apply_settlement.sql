-- sqlq_apply_settlement(job_ids, settlements): writes to each job the fate that sqlq_decide_settlement has given it. A job
-- that is to end keeps its state, for sqlq_set_ending to change.
-- PostgreSQL: each settlement is under its job's id.
-- Locks: none beyond the jobs, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_apply_settlement(p_job_ids bigint[], p_settlements jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_listed constant integer := sqlq_size_limit('listed error characters');
BEGIN
    UPDATE sqlq_job_rows j
    SET process_id = NULL, claim_seq = NULL, claim_rank = NULL, holds_slot = false, needs_keys = false,
        freed_key = NULL, rate_gate = NULL, rate_until = NULL, generation = (SELECT sqlq_own_generation()),
        (state, suspect_group, wait_kind, waits_on, attempts, crashes, lone_crashes, run_at, due_at, started_at, unknown_since,
         run_time, earlier_runs, error, errors) = (
        SELECT CASE WHEN s.ending IS NOT NULL THEN j.state
                    WHEN s.wait > 0 OR s.suspect_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
               s.suspect_group, CASE WHEN s.suspect_group IS NOT NULL THEN 'suspect' END,
               CASE WHEN s.suspect_group IS NOT NULL THEN 'empty worker' END,
               j.attempts - (s.fate = 'released' OR s.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed'))::integer,
               j.crashes + (s.outcome IN ('crashed', 'crashed alone'))::integer, j.lone_crashes + (s.outcome = 'crashed alone')::integer,
               CASE WHEN s.wait IS NULL THEN j.run_at ELSE later.at END, CASE WHEN s.wait > 0 THEN later.at END,
               CASE WHEN j.attempts > 1 OR s.outcome NOT IN ('released', 'unknown', 'unfit', 'keyed')
                         OR (j.is_long AND (SELECT l.steps > 0 OR l.checkpoint IS NOT NULL FROM sqlq_long_jobs l WHERE l.job_id = j.id)) THEN j.started_at END,
               CASE WHEN s.outcome IN ('unknown', 'unfit') THEN coalesce(j.unknown_since, v_now) WHEN s.outcome = 'released' THEN j.unknown_since END,
               coalesce(s.run_time, j.run_time),
               CASE WHEN s.outcome = 'waiting' THEN s.run_time WHEN s.run_time IS NULL THEN j.earlier_runs END,
               coalesce(left(s.error, sqlq_size_limit('error characters')), j.error),
               CASE WHEN s.error IS NULL OR s.outcome IN ('unknown', 'unfit') THEN j.errors ELSE (
                   (coalesce(j.errors, '[]')::jsonb || jsonb_build_object(
                       'attempt', j.attempts, 'at', date_part('epoch', v_now),
                       -- A long error loses its middle, since it starts with its class and ends with the line that raised it.
                       'error', CASE WHEN length(s.error) <= v_listed THEN s.error
                                     ELSE left(s.error, v_listed / 4) || E'\n...\n' || right(s.error, v_listed * 3 / 4 - 5) END))
                   - -(sqlq_size_limit('listed errors') + 1))::text END
        FROM jsonb_to_record(p_settlements -> j.id::text)
                 s (outcome text, fate text, ending text, wait double precision, suspect_group integer, error text,
                    run_time double precision),
             LATERAL (SELECT v_now + make_interval(secs => least(greatest(s.wait, 0), sqlq_size_limit('seconds'))) AS at) later)
    WHERE id = ANY (p_job_ids);
END $$;
