-- sqlq_hand_over(process, outcomes, idle, start_within, tasks, is_listed): a shortcut for a low limit with a long line,
-- where each call would free a place, promote a waiter and admit it. When nothing else is ready, the place of a job that
-- has succeeded goes straight to the first waiter, which is claimed. It does only what the usual routines would, and leaves
-- any doubtful case to them.
-- PostgreSQL: it returns how many places it handed over.
-- Locks: waits for the jobs that succeeded, in id order. Tries their gates, their slots and the waiters.
CREATE OR REPLACE FUNCTION sqlq_hand_over(
    p_process sqlq_processes, p_outcomes jsonb, p_idle integer, p_start_within double precision, p_tasks text[], p_is_listed boolean)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_ids bigint[];
    v_job_id bigint;
    v_slot record;
    v_next record;
    v_handed integer := 0;
BEGIN
    IF jsonb_typeof(p_outcomes) <> 'array' OR p_process.suspects = 'only' OR p_process.suspect_id IS NOT NULL THEN
        RETURN 0;
    ELSIF jsonb_array_length(p_outcomes) NOT BETWEEN 1 AND least(p_idle, 4) THEN
        RETURN 0;
    END IF;
    v_ids := ARRAY(
        SELECT id FROM sqlq_job_rows
        WHERE id = ANY (ARRAY(SELECT (o ->> 'id')::bigint FROM jsonb_array_elements(p_outcomes) o WHERE o ->> 'outcome' = 'finished'))
          AND process_id + 0 = p_process.id AND holds_slot AND NOT is_watched AND NOT has_terms
          AND coalesce(rate_gate, freed_key, unique_key) IS NULL);
    IF cardinality(v_ids) < jsonb_array_length(p_outcomes) THEN
        RETURN 0;
    ELSIF EXISTS (SELECT FROM sqlq_job_rows WHERE wait_kind = 'suspect') OR (
            SELECT true FROM unnest(sqlq_ready_ranges()) r, LATERAL (
                SELECT FROM sqlq_job_rows WHERE state = 'ready' AND generation = r.generation AND queue <= r.last_name
                  AND (queue, priority, fair_key, id) >= (r.first_name, r.priority, '', r.id) ORDER BY queue LIMIT 1) first LIMIT 1) THEN
        RETURN 0;
    END IF;
    PERFORM FROM sqlq_job_rows WHERE id = ANY (v_ids) ORDER BY id FOR UPDATE;

    FOREACH v_job_id IN ARRAY v_ids LOOP
        SELECT min(id) AS id, min(gate) AS gate, count(*) AS slots, bool_or(EXISTS (SELECT FROM sqlq_waiters(gate, 1))) AS has_waiters
        INTO v_slot FROM sqlq_slots WHERE job_id = v_job_id;
        CONTINUE WHEN v_slot.slots <> 1 OR NOT v_slot.has_waiters;
        PERFORM FROM sqlq_gate_locks l, sqlq_slots s
        WHERE l.id = hashtext(v_slot.gate) & 4095 AND s.id = v_slot.id AND (s.expires_at <= v_now) IS NOT TRUE FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        SELECT j.id, g.lasts, q.position INTO v_next
        FROM (SELECT w AS whole, w.* FROM sqlq_job_rows w WHERE id = (
                  -- The waiters must all be in one queue, and those of the best priority must have one fair key.
                  SELECT (array_agg(head.id ORDER BY head.priority, head.id))[1] FROM unnest(sqlq_live_generations('waiters')) live, LATERAL (
                      SELECT id, queue, priority, fair_key, coalesce(
                                 (SELECT true FROM sqlq_job_rows WHERE waits_on = v_slot.gate AND generation = live AND queue > h.queue ORDER BY queue LIMIT 1),
                                 (SELECT true FROM sqlq_job_rows WHERE waits_on = v_slot.gate AND generation = live AND queue = h.queue
                                    AND priority = h.priority AND fair_key > h.fair_key ORDER BY fair_key LIMIT 1), false) AS has_rivals
                      FROM sqlq_job_rows h WHERE waits_on = v_slot.gate AND generation = live ORDER BY queue, priority, fair_key, id LIMIT 1) head
                  HAVING min(head.queue) = max(head.queue) AND min(head.fair_key) = max(head.fair_key) AND NOT bool_or(head.has_rivals)) OFFSET 0) j
        LEFT JOIN sqlq_tasks t ON t.name = j.task,
        LATERAL (SELECT count(*) AS gates, min(gate) AS gate, min(capacity) AS capacity, min(lasts) AS lasts FROM sqlq_job_gates(j.whole, t)) g,
        LATERAL (SELECT position FROM sqlq_process_queues
                 WHERE process_id = p_process.id AND j.queue BETWEEN first_name AND last_name ORDER BY position LIMIT 1) q
        WHERE g.gates = 1 AND g.gate = v_slot.gate AND g.capacity = (SELECT places FROM sqlq_places_in_use(v_slot.gate, v_now))
          AND j.unique_key IS NULL AND j.expires_at IS NULL AND j.priority BETWEEN p_process.min_priority AND p_process.max_priority
          AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed) AND NOT EXISTS (SELECT FROM sqlq_pauses WHERE queue = j.queue);
        CONTINUE WHEN NOT FOUND;
        UPDATE sqlq_job_rows
        SET state = 'claimed', process_id = p_process.id, claim_seq = p_process.seq, claim_rank = v_next.position,
            attempts = attempts + 1, started_at = v_now, holds_slot = true, wait_kind = NULL, waits_on = NULL
        -- coalesce keeps the planner on the primary key, and off the index of waiters.
        WHERE id = (SELECT id FROM sqlq_job_rows WHERE id = v_next.id AND coalesce(waits_on, '') = v_slot.gate FOR UPDATE SKIP LOCKED);
        CONTINUE WHEN NOT FOUND;
        -- An UPDATE would check the slot's id against every version of it that an old snapshot keeps.
        DELETE FROM sqlq_slots WHERE id = v_slot.id;
        INSERT INTO sqlq_slots (job_id, gate, expires_at)
        VALUES (v_next.id, v_slot.gate, v_now + make_interval(secs => v_next.lasts + coalesce(p_start_within, 0)));
        v_handed := v_handed + 1;
    END LOOP;
    RETURN v_handed;
END $$;
