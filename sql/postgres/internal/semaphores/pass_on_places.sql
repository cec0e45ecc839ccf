-- sqlq_pass_on_places(job_ids): these jobs did not start, and any of them may have been promoted by a gate whose
-- place is now unused. This asks their gates to promote again, but not the one that a job now waits at, nor one whose
-- next 1,000 waiters in that queue have that job's keys. Those would only be stopped too, and the whole backlog would
-- move back and forth between the two gates.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_pass_on_places(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT one.gate, timestamptz 'epoch' FROM (
        SELECT DISTINCT ON (g.gate, j.queue) g.gate, j.queue, j.task, j.concurrency_key, j.concurrency_limit, j.limit_key,
               j.rate_key, j.wait_kind IN ('limit', 'rate') IS TRUE AS is_stopped
        FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
        WHERE j.id = ANY (p_job_ids) AND g.gate IS DISTINCT FROM j.waits_on
        ORDER BY g.gate, j.queue, is_stopped) one
    WHERE (SELECT true FROM unnest(sqlq_live_generations('waiters')) live, LATERAL (
               SELECT * FROM sqlq_job_rows WHERE waits_on = one.gate AND generation = live AND queue = one.queue ORDER BY priority, fair_key, id LIMIT 1000) w
           WHERE NOT one.is_stopped OR (w.task, w.concurrency_key, w.concurrency_limit, w.limit_key, w.rate_key)
                 IS DISTINCT FROM (one.task, one.concurrency_key, one.concurrency_limit, one.limit_key, one.rate_key)
           LIMIT 1);
END $$;
