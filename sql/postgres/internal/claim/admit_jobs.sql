-- sqlq_admit_jobs(job_ids, idle, wanted, start_within): decides about locked jobs, in the order given, and changes no job.
-- Each gate numbers the jobs that want it, and a job starts if all its numbers fit. It is stopped if the jobs that start
-- before it fill one of its gates. A job that is neither was crowded out by one that another gate stopped, so the round
-- ends before it, and it comes first in the next.
-- The claim as a whole ends once it has all that is wanted, or at a job past the first `idle` that may not be read ahead.
-- PostgreSQL: a job whose key or gate someone else holds is passed over.
-- Locks: tries the jobs' unique keys and gates.
CREATE OR REPLACE FUNCTION sqlq_admit_jobs(
    p_job_ids bigint[], p_idle integer, p_wanted integer, p_start_within double precision,
    OUT starting bigint[],
    OUT stopped jsonb,       -- This has, under a job's id, the full gate that stops it.
    OUT absorbing bigint[],  -- An open transaction relies on these jobs' unique keys.
    OUT met_busy_gate boolean,
    OUT ends_round boolean,
    OUT ends_claim boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_needs record;
    v_busy_gates text[];
    v_crowded_rates text[];
BEGIN
    -- There is an entry for each job and gate, and one for a job that has no gate.
    SELECT array_agg(given.position) AS positions, array_agg(job.turn) AS turns, array_agg(job.gate) AS gates,
           array_agg(job.capacity) AS capacities, array_agg(job.must_start) AS must_start,
           count(job.unique_key) > 0 AS any_key
    INTO v_needs FROM unnest(p_job_ids) WITH ORDINALITY given (id, position), LATERAL (
        SELECT g.turn, g.gate, g.capacity, j.unique_key,
               j.crashes > 0 OR octet_length(j.args) > sqlq_size_limit('read ahead args bytes')
                   OR (NOT sqlq_lacks_keys(j, t) AND (t.rerun_interrupted IS FALSE
                       OR (p_start_within IS NULL AND num_nonnulls(g.gate, j.unique_key, j.expires_at) > 0))) AS must_start
        FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task LEFT JOIN sqlq_job_gates(j, t) g ON true
        WHERE j.id = given.id OFFSET 0) job;  -- OFFSET keeps the plan to one search for each job.
    v_busy_gates := sqlq_lock_gates(array_remove(v_needs.gates, NULL));
    IF v_needs.any_key THEN
        absorbing := nullif(sqlq_lock_unique_keys(p_job_ids), '{}');
    END IF;
    met_busy_gate := v_busy_gates <> '{}';

    WITH numbered AS (
        SELECT need.*, row_number() OVER (PARTITION BY gate ORDER BY position) AS number
        FROM unnest(v_needs.positions, v_needs.turns, v_needs.gates, v_needs.capacities, v_needs.must_start)
             need (position, turn, gate, capacity, must_start)
        WHERE (NOT met_busy_gate AND absorbing IS NULL) OR position NOT IN (
            SELECT position FROM unnest(v_needs.positions, v_needs.gates) need (position, gate)
            WHERE gate IN (SELECT unnest(v_busy_gates)) OR p_job_ids[position] IN (SELECT unnest(absorbing)))
    ), counted AS (  -- Only the first job at each gate counts its slots. A WHERE would be applied after the counting.
        SELECT n.*, first_value(used.places) OVER (PARTITION BY gate ORDER BY position) AS used, used.slots
        FROM numbered n, sqlq_places_in_use(CASE WHEN n.number = 1 THEN n.gate END, v_now) used
    ), fitted AS (
        SELECT *, bool_and(gate IS NULL OR used + number <= capacity) OVER (PARTITION BY position) AS fits
        FROM counted
    ), judged AS (
        SELECT position, bool_or(must_start) AS must_start, substr(min(turn || gate) FILTER (WHERE is_full), 2) AS full_gate,
               max(gate) FILTER (WHERE slots > sqlq_size_limit('slots per rate') AND starts_with(gate, 'rate:')) AS crowded_rate,
               CASE WHEN bool_and(fits) THEN 'starting' WHEN bool_or(is_full) THEN 'stopped' END AS decision
        FROM (SELECT *, used + count(*) FILTER (WHERE fits) OVER (PARTITION BY gate ORDER BY position) >= capacity AS is_full
              FROM fitted) filled
        GROUP BY position
    ), cut AS (
        SELECT *, bool_or(is_past_end OR decision IS NULL) OVER (ORDER BY position) AS is_cut
        FROM (SELECT *, count(*) FILTER (WHERE decision = 'starting')
                            OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
                        >= CASE WHEN must_start AND decision <> 'stopped' THEN p_idle ELSE p_wanted END AS is_past_end
              FROM judged) taken
    )
    SELECT array_agg(p_job_ids[position]) FILTER (WHERE decision = 'starting' AND NOT is_cut),
           jsonb_object_agg(p_job_ids[position], full_gate) FILTER (WHERE decision = 'stopped' AND NOT is_cut),
           bool_or(is_cut) IS TRUE,
           min(position) FILTER (WHERE is_past_end) = min(position) FILTER (WHERE is_cut),
           array_agg(crowded_rate) FILTER (WHERE crowded_rate IS NOT NULL)
    INTO starting, stopped, ends_round, ends_claim, v_crowded_rates FROM cut;

    IF v_crowded_rates IS NOT NULL THEN
        PERFORM sqlq_merge_rate_slots(gate) FROM unnest(v_crowded_rates) gate;
    END IF;
END $$;
