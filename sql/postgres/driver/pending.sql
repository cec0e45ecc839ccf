-- sqlq_pending(supervisor_id): whether any job that the supervisor's workers serve is due, waiting at a gate
-- or running, or waits for other jobs while any parent, member or ordered job is under way. A job at a gate that is set to 0
-- counts as one in a paused queue does.
-- A draining worker serves nothing, but the jobs that it holds count.
-- Returns one row: pending.
-- Locks: none. One statement, so a job can't slip between two states unseen.
CREATE OR REPLACE FUNCTION sqlq_pending(supervisor_id bigint, OUT pending boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    pending := EXISTS (
        SELECT FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id, (
            SELECT queue, priority, process_id FROM sqlq_job_rows WHERE state = 'claimed'
            UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready'))
            UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows w
                      WHERE wait_kind IN ('limit', 'rate', 'suspect', 'producer') AND (SELECT true FROM sqlq_closed_gates(w.id) LIMIT 1) IS NULL
            UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE generation = ANY (sqlq_live_generations('scheduled')) AND due_at <= v_now) j
        WHERE p.supervisor_id = sqlq_pending.supervisor_id
          AND j.queue BETWEEN q.first_name AND q.last_name AND j.priority BETWEEN p.min_priority AND p.max_priority
          AND (j.process_id IS NOT NULL OR j.queue NOT IN (SELECT queue FROM sqlq_pauses)))
    -- A note that locks have put off for ten seconds waits for an open transaction, whose jobs would not count either.
    OR (SELECT true FROM sqlq_notes WHERE generation = ANY (sqlq_live_generations('notes')) AND tries < 30 ORDER BY generation, due_at LIMIT 1) IS NOT NULL
    OR (SELECT true FROM sqlq_terms t WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.expires_at <= v_now
          AND (SELECT process_id IS NULL FROM sqlq_job_rows WHERE id = t.job_id)
        ORDER BY t.generation, t.expires_at LIMIT 1) IS NOT NULL
    OR EXISTS (SELECT FROM sqlq_processes p JOIN sqlq_job_rows j ON j.state = 'claimed' AND j.process_id = p.id
               WHERE p.supervisor_id = sqlq_pending.supervisor_id AND p.is_draining)
    -- What a dependent waits for may be with another supervisor's workers.
    OR (EXISTS (SELECT FROM sqlq_processes p, sqlq_job_rows j
                WHERE p.supervisor_id = sqlq_pending.supervisor_id AND j.wait_kind IN ('after', 'join', 'order')
                  AND sqlq_serves(p.id, j.queue, j.priority))
        AND EXISTS (
            SELECT FROM (
                SELECT queue, priority, is_watched OR batch_id IS NOT NULL OR order_key IS NOT NULL AS is_awaited
                FROM sqlq_job_rows WHERE state = 'claimed'
                UNION ALL SELECT queue, priority, is_watched OR batch_id IS NOT NULL OR order_key IS NOT NULL AS is_awaited
                FROM sqlq_job_rows WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready'))
                UNION ALL SELECT queue, priority, is_watched OR batch_id IS NOT NULL OR order_key IS NOT NULL AS is_awaited
                FROM sqlq_job_rows w WHERE wait_kind IN ('limit', 'rate') AND (SELECT true FROM sqlq_closed_gates(w.id) LIMIT 1) IS NULL) j
            WHERE j.is_awaited
              AND EXISTS (SELECT FROM sqlq_processes p WHERE sqlq_serves(p.id, j.queue, j.priority))));
END $$;
