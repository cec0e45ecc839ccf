-- sqlq_free_rate_places(holdings, have_run): gives back the places at rates that ending claims don't need. A job that was
-- handed back needs none. One that has run needs its place only for a window from now, which matters where jobs wait and
-- the window is short. A row below zero cancels the first, so this needs no gate's lock, and works after the first has been
-- merged.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_free_rate_places(p_holdings jsonb, p_have_run boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT held.job_id, held.rate_gate, change.expires_at, change.places FROM (
        SELECT min(id) AS job_id, count(*) AS jobs, task, rate_gate, rate_until
        FROM jsonb_to_recordset(p_holdings) j (id bigint, task text, rate_gate text, rate_until timestamptz) WHERE rate_until > v_now
        GROUP BY task, rate_gate, rate_until) held,
    LATERAL (SELECT make_interval(secs => coalesce((SELECT per FROM sqlq_capacities WHERE gate = held.rate_gate), max(rate_per))
                                          * p_have_run::integer) AS span FROM sqlq_tasks WHERE name = held.task) needed,
    LATERAL (VALUES (held.rate_until, -held.jobs), (v_now + needed.span, held.jobs)) change (expires_at, places)
    WHERE held.rate_until > v_now + needed.span * 1.02
      AND (NOT p_have_run OR EXISTS (SELECT FROM sqlq_waiters(held.rate_gate, 1)));
END $$;
