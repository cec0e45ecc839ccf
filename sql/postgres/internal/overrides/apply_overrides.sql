-- sqlq_apply_overrides(): puts in force up to 1,000 overrides that are new or have ended, and deletes the rows
-- that no longer count. Jobs that are running take places at a throttle or a limit that they started without.
-- PostgreSQL: it returns how many it took. A claim that is under way can't be seen yet, so it looks for running jobs twice more.
-- Locks: tries the settings row and the running jobs. Waits only as sqlq_shorten_windows, so call it while holding no job.

-- Gives each running job its place at those of these gates that only an override has made. Says whether it could lock them all.
CREATE OR REPLACE FUNCTION sqlq_count_running(p_gates text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_is_complete boolean;
BEGIN
    WITH unplaced AS MATERIALIZED (
        SELECT j.id, made.gate FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, LATERAL (VALUES
            ('limit:pysqlq.queue/' || j.queue), (CASE WHEN t.is_overridden AND t.declared_limit_to IS NULL THEN 'limit:' || t.limit_key END)) made (gate)
        WHERE j.state = 'claimed' AND NOT j.needs_keys AND made.gate = ANY (p_gates)
          AND (SELECT true FROM sqlq_slots s WHERE s.job_id = j.id AND s.gate || '' = made.gate LIMIT 1) IS NULL
    ), marked AS (
        UPDATE sqlq_job_rows SET holds_slot = true WHERE id = ANY (ARRAY(
            SELECT id FROM sqlq_job_rows WHERE id = ANY (ARRAY(SELECT id FROM unplaced)) AND state || '' = 'claimed' FOR UPDATE SKIP LOCKED))
        RETURNING id
    ), placed AS (
        INSERT INTO sqlq_slots (job_id, gate) SELECT id, gate FROM unplaced WHERE (id IN (SELECT id FROM marked)) IS TRUE RETURNING id)
    SELECT (SELECT count(*) FROM placed) = count(*) INTO v_is_complete FROM unplaced;
    RETURN v_is_complete;
END $$;

CREATE OR REPLACE FUNCTION sqlq_apply_overrides() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_due record;
    v_gates text[];
    v_is_complete boolean;
BEGIN
    PERFORM FROM sqlq_settings WHERE id = 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    WITH due AS (
        UPDATE sqlq_overrides SET due_at = ends_at
        WHERE id = ANY (ARRAY(SELECT id FROM sqlq_overrides WHERE due_at <= v_now ORDER BY due_at, id LIMIT sqlq_size_limit('notes per round')))
        RETURNING *)
    SELECT count(*) AS taken, array_agg(subject) AS subjects, bool_or(kind <> 'throttle' AND override_key IS NULL) AS any_is_whole,
           array_agg(id) FILTER (WHERE kind <> 'rate' AND override_key IS NULL AND capacity > 0) AS to_count INTO v_due FROM due;
    v_gates := ARRAY(SELECT DISTINCT gate FROM sqlq_overrides WHERE subject = ANY (v_due.subjects));
    -- A row that has not been applied stays, since it may yet have to undo one at another gate.
    DELETE FROM sqlq_overrides o WHERE gate = ANY (v_gates) AND due_at IS DISTINCT FROM 'epoch'
      AND (SELECT true FROM sqlq_live_overrides(v_now) live WHERE live.id = o.id) IS NULL;
    PERFORM sqlq_choose_capacity(gate) FROM unnest(v_gates) gate;
    IF v_due.any_is_whole THEN
        -- A stop returns once the limit over it has gone, perhaps under another name. "0" is the character after "/".
        PERFORM sqlq_choose_capacity(gate)
        FROM unnest(ARRAY(SELECT gate FROM sqlq_overrides WHERE gate > 'limit:pysqlq.task/' AND gate < 'limit:pysqlq.task0')) gate;
        PERFORM sqlq_override_tasks();
    END IF;
    IF v_due.to_count IS NOT NULL THEN
        v_is_complete := sqlq_count_running(ARRAY(SELECT gate FROM sqlq_overrides WHERE id = ANY (v_due.to_count)));
        UPDATE sqlq_overrides
        SET looks = looks + v_is_complete::integer,
            due_at = least(ends_at, v_now + CASE WHEN looks = 0 OR NOT v_is_complete THEN interval '0.1 s' WHEN looks = 1 THEN interval '1 s' END)
        WHERE id = ANY (v_due.to_count);
    END IF;
    PERFORM sqlq_wake();
    RETURN v_due.taken;
END $$;
