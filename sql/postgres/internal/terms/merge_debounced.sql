-- sqlq_merge_debounced(note_ids): the waiting jobs of one task and debounce key become one: the oldest,
-- with the arguments and options of the latest enqueue, and with fresh attempts. A job that is running, or has steps, is
-- not merged but ends first, as sqlq_hold_debounced sees to.
-- PostgreSQL: it follows 'debounce' notes, and the other jobs' ids stay as aliases. Returns about how many jobs it read. The
-- file also has sqlq_awaits_merge, which says whether a line has yet to come here.
-- Locks: the caller holds the notes. Tries the jobs, which have no unique keys to wait for. A running job is locked too, so
-- that the note of its ending is followed only after this call.

-- sqlq_awaits_merge(debounce_line): whether the line has an enqueue that is still to be merged.
-- It is not STRICT, or the planner could read the whole index of debounced jobs to find a caller's rows.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_awaits_merge(p_line text) RETURNS boolean
LANGUAGE plpgsql STABLE COST 10000 AS $$
BEGIN
    RETURN (SELECT true FROM sqlq_terms t WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.debounce_line = p_line
              AND (SELECT waits_on = 'debounce' FROM sqlq_job_rows WHERE id = t.job_id) ORDER BY t.generation, t.debounce_line LIMIT 1) IS NOT NULL;
END $$;

-- sqlq_unblock_lone_jobs(note_ids): a shortcut for the 'debounce' notes whose lines have one job or none, and so nothing to
-- merge. It unblocks all the new jobs at once, deletes the notes, and leaves any other case to sqlq_merge_debounced.
-- Locks: the caller holds the notes. Tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_unblock_lone_jobs(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job_ids bigint[];
BEGIN
    SELECT array_agg(n.id), array_agg(j.id) FILTER (WHERE j.id IS NOT NULL) INTO p_note_ids, v_job_ids FROM sqlq_notes n CROSS JOIN
        LATERAL (SELECT ARRAY(SELECT job_id FROM sqlq_terms WHERE generation = ANY ((SELECT sqlq_live_generations('terms'))::bigint[]) AND debounce_line = n.line
                              ORDER BY generation, debounce_line LIMIT 2) AS ids OFFSET 0) line
        LEFT JOIN LATERAL (SELECT id FROM sqlq_job_rows
                           WHERE id = line.ids[1] AND cardinality(line.ids) = 1 AND coalesce(waits_on, '') = 'debounce' FOR UPDATE SKIP LOCKED) j ON true
    WHERE n.id = ANY (p_note_ids) AND (j.id IS NOT NULL OR line.ids = '{}');
    IF v_job_ids IS NOT NULL THEN
        UPDATE sqlq_job_rows SET run_at = created_at + make_interval(secs => max_wait)
        WHERE id = ANY (v_job_ids) AND run_at > created_at + make_interval(secs => max_wait);
        PERFORM sqlq_unblock_jobs(v_job_ids, 'debounce');
    END IF;
    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids);
END $$;

-- sqlq_merge_line(job_ids): makes these jobs of one debounce line into one, which is left waiting for a merge. The others' ids
-- stay as its aliases.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_merge_line(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_jobs record;
BEGIN
    SELECT min(id) AS first_id, (array_agg(id ORDER BY coalesce(latest_id, id) DESC))[1] AS last_id, array_agg(order_key) AS order_keys,
           coalesce(min(created_at) FILTER (WHERE attempts = 0), max(created_at)) AS first_at
    INTO v_jobs FROM sqlq_job_rows WHERE id = ANY (p_job_ids);
    PERFORM sqlq_withdraw(p_job_ids);
    UPDATE sqlq_job_rows j
    SET args = l.args, meta = l.meta, queue = l.queue, priority = l.priority, max_attempts = l.max_attempts, max_run_time = l.max_run_time,
        concurrency_key = l.concurrency_key, concurrency_limit = l.concurrency_limit, limit_key = l.limit_key, rate_key = l.rate_key,
        key_rule = l.key_rule, fair_key = l.fair_key, order_key = l.order_key, keeps_turn = l.keeps_turn, max_wait = l.max_wait, expires_at = l.expires_at,
        latest_id = coalesce(l.latest_id, l.id), created_at = v_jobs.first_at,
        run_at = least(l.run_at, v_jobs.first_at + make_interval(secs => l.max_wait)), awaits_turn = l.order_key IS NOT NULL,
        state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'debounce',
        attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, started_at = NULL, unknown_since = NULL, earlier_runs = NULL
    FROM sqlq_job_rows l WHERE j.id = v_jobs.first_id AND l.id = v_jobs.last_id;
    -- In an order, it stands where its latest enqueue does.
    UPDATE sqlq_terms t SET place = j.latest_id, place_offset = 0, order_key = j.order_key, expires_at = j.expires_at
    FROM sqlq_job_rows j WHERE t.job_id = v_jobs.first_id AND j.id = v_jobs.first_id;
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', key FROM unnest(v_jobs.order_keys) key WHERE key IS NOT NULL;
    p_job_ids := array_remove(p_job_ids, v_jobs.first_id);
    IF p_job_ids <> '{}' THEN
        UPDATE sqlq_aliases SET job_id = v_jobs.first_id WHERE job_id = ANY (p_job_ids);
        INSERT INTO sqlq_aliases (id, job_id) SELECT unnest(p_job_ids), v_jobs.first_id ON CONFLICT DO NOTHING;
        PERFORM sqlq_move_signals(p_job_ids);
        UPDATE sqlq_terms SET debounce_line = NULL WHERE job_id = ANY (p_job_ids);  -- So their going leaves the line no note.
        PERFORM sqlq_set_ending('discarded', p_job_ids);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sqlq_merge_debounced(p_note_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_page_size constant integer := sqlq_size_limit('notes per round');
    v_noted record;
    v_ids bigint[];
    v_waiting bigint[];
    v_any_is_new boolean;
    v_read integer := 0;
BEGIN
    PERFORM sqlq_unblock_lone_jobs(p_note_ids);
    FOR v_noted IN SELECT line, array_agg(id) AS note_ids FROM sqlq_notes WHERE id = ANY (p_note_ids) GROUP BY line ORDER BY min(id) LOOP
        EXIT WHEN v_read >= v_page_size;
        v_ids := ARRAY(
            SELECT j.id FROM sqlq_terms t, sqlq_debounced_jobs(t.job_id) j
            WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.debounce_line = v_noted.line AND (NOT j.is_overdue OR j.ends_first OR (
                SELECT count(DISTINCT coalesce(other.order_key, '')) > 1 FROM sqlq_terms o, sqlq_debounced_jobs(o.job_id) other
                WHERE o.generation = ANY (sqlq_live_generations('terms')) AND o.debounce_line = v_noted.line))
            ORDER BY t.generation, t.debounce_line LIMIT v_page_size);
        v_read := v_read + greatest(cardinality(v_ids), 5);  -- A line costs as much as five jobs.
        IF cardinality(ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND finished_at IS NULL FOR UPDATE SKIP LOCKED)) < cardinality(v_ids) THEN
            PERFORM sqlq_put_off_notes(v_noted.note_ids, true);
            CONTINUE;
        END IF;

        SELECT array_agg(j.id ORDER BY j.id), bool_or((SELECT waits_on = 'debounce' FROM sqlq_job_rows WHERE id = j.id)) INTO v_waiting, v_any_is_new
        FROM unnest(v_ids) given, sqlq_debounced_jobs(given) j WHERE NOT j.ends_first;
        IF v_any_is_new OR cardinality(v_waiting) > 1 THEN
            PERFORM sqlq_merge_line(v_waiting);
        END IF;
        IF cardinality(v_ids) = v_page_size AND cardinality(v_waiting) > 1 THEN  -- The line may have more, and the job must not run without them.
            PERFORM sqlq_put_off_notes(v_noted.note_ids, false);
        ELSE
            PERFORM sqlq_hold_debounced(v_noted.line, v_ids, v_waiting[1]);
            DELETE FROM sqlq_notes WHERE id = ANY (v_noted.note_ids);
        END IF;
    END LOOP;
    RETURN v_read;
END $$;
