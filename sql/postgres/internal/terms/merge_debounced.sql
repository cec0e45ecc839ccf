-- sqlq_merge_debounced(note_ids): the jobs of one task and debounce key that no worker has started become one: the oldest,
-- with the arguments and options of the latest enqueue.
-- PostgreSQL: it follows 'debounce' notes, and the other jobs' ids stay as aliases. Returns about how many jobs it read. The
-- file also has sqlq_awaits_merge, which says whether a line has yet to come here.
-- Locks: the caller holds the notes. Tries the jobs, which have no unique keys to wait for.

-- sqlq_awaits_merge(debounce_line): whether the line has an enqueue that is still to be merged.
-- It is not STRICT, or the planner could read the whole index of debounced jobs to find a caller's rows.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_awaits_merge(p_line text) RETURNS boolean
LANGUAGE plpgsql STABLE COST 10000 AS $$
BEGIN
    RETURN (SELECT true FROM sqlq_terms t WHERE t.debounce_line = p_line
              AND (SELECT wait_kind = 'debounce' FROM sqlq_job_rows WHERE id = t.job_id) ORDER BY t.debounce_line LIMIT 1) IS NOT NULL;
END $$;

-- sqlq_unblock_lone_jobs(note_ids): a shortcut for the 'debounce' notes whose lines have one job, and so nothing to merge.
-- It unblocks all those jobs at once, deletes their notes, and leaves any other case to sqlq_merge_debounced.
-- Locks: the caller holds the notes. Tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_unblock_lone_jobs(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job_ids bigint[];
BEGIN
    SELECT array_agg(n.id), array_agg(j.id) INTO p_note_ids, v_job_ids FROM sqlq_notes n,
        LATERAL (SELECT ARRAY(SELECT job_id FROM sqlq_terms WHERE debounce_line = n.line ORDER BY debounce_line LIMIT 2) AS ids OFFSET 0) line,
        LATERAL (SELECT id FROM sqlq_job_rows
                 WHERE id = line.ids[1] AND cardinality(line.ids) = 1 AND coalesce(wait_kind, '') = 'debounce' FOR UPDATE SKIP LOCKED) j
    WHERE n.id = ANY (p_note_ids);
    IF v_job_ids IS NOT NULL THEN
        UPDATE sqlq_job_rows SET run_at = created_at + make_interval(secs => max_wait)
        WHERE id = ANY (v_job_ids) AND run_at > created_at + make_interval(secs => max_wait);
        PERFORM sqlq_unblock_jobs(v_job_ids, 'debounce');
        DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sqlq_merge_debounced(p_note_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_page_size constant integer := sqlq_size_limit('notes per round');
    v_noted record;
    v_ids bigint[];
    v_locked record;
    v_read integer := 0;
BEGIN
    PERFORM sqlq_unblock_lone_jobs(p_note_ids);
    FOR v_noted IN SELECT line, array_agg(id) AS note_ids FROM sqlq_notes WHERE id = ANY (p_note_ids) GROUP BY line ORDER BY min(id) LOOP
        EXIT WHEN v_read >= v_page_size;
        -- Going last in its order again and again, a job would never run, so after max_wait it takes in no more.
        v_ids := ARRAY(
            SELECT t.job_id FROM sqlq_terms t WHERE t.debounce_line = v_noted.line AND (
                SELECT coalesce(started_at, finished_at) IS NULL AND (order_key IS NOT NULL AND wait_kind IS DISTINCT FROM 'debounce'
                                                                      AND created_at + make_interval(secs => max_wait) <= sqlq_now()) IS NOT TRUE
                FROM sqlq_job_rows WHERE id = t.job_id)
            ORDER BY t.debounce_line LIMIT v_page_size);
        v_read := v_read + greatest(cardinality(v_ids), 5);  -- A line costs as much as five jobs.
        SELECT count(*) AS jobs, min(id) AS first_id, (array_agg(id ORDER BY coalesce(latest_id, id) DESC))[1] AS last_id,
               min(created_at) AS first_at, bool_or(wait_kind = 'debounce') AS any_is_new, array_agg(order_key) AS order_keys
        INTO v_locked FROM (
            SELECT id, latest_id, created_at, wait_kind, order_key FROM sqlq_job_rows
            WHERE id = ANY (v_ids) AND coalesce(started_at, finished_at) IS NULL FOR UPDATE SKIP LOCKED) locked;
        IF v_locked.jobs < cardinality(v_ids) THEN
            PERFORM sqlq_put_off_notes(v_noted.note_ids, true);
            CONTINUE;
        END IF;

        IF v_locked.any_is_new THEN
            PERFORM sqlq_withdraw(v_ids);
            UPDATE sqlq_job_rows j
            SET args = l.args, meta = l.meta, queue = l.queue, priority = l.priority, max_attempts = l.max_attempts, max_run_time = l.max_run_time,
                concurrency_key = l.concurrency_key, concurrency_limit = l.concurrency_limit, limit_key = l.limit_key, rate_key = l.rate_key,
                key_rule = l.key_rule, fair_key = l.fair_key, order_key = l.order_key, keeps_turn = l.keeps_turn, max_wait = l.max_wait, expires_at = l.expires_at,
                latest_id = coalesce(l.latest_id, l.id), created_at = v_locked.first_at,
                run_at = least(l.run_at, v_locked.first_at + make_interval(secs => l.max_wait)), awaits_turn = l.order_key IS NOT NULL,
                state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'debounce', suspect_group = NULL
            FROM sqlq_job_rows l WHERE j.id = v_locked.first_id AND l.id = v_locked.last_id;
            -- In an order, it stands where its latest enqueue does.
            UPDATE sqlq_terms t SET place = j.latest_id, place_offset = 0, order_key = j.order_key, expires_at = j.expires_at
            FROM sqlq_job_rows j WHERE t.job_id = v_locked.first_id AND j.id = v_locked.first_id;
            INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', key FROM unnest(v_locked.order_keys) key WHERE key IS NOT NULL;
            IF v_locked.jobs > 1 THEN
                v_ids := array_remove(v_ids, v_locked.first_id);
                UPDATE sqlq_aliases SET job_id = v_locked.first_id WHERE job_id = ANY (v_ids);
                INSERT INTO sqlq_aliases (id, job_id) SELECT unnest(v_ids), v_locked.first_id ON CONFLICT DO NOTHING;
                PERFORM sqlq_move_signals(v_ids);
                PERFORM sqlq_set_ending('discarded', v_ids);
            END IF;
            IF v_locked.jobs = v_page_size THEN  -- The line may have more, and the job must not run without them.
                PERFORM sqlq_put_off_notes(v_noted.note_ids, false);
                CONTINUE;
            END IF;
            PERFORM sqlq_unblock_jobs(ARRAY[v_locked.first_id], 'debounce');
        END IF;
        DELETE FROM sqlq_notes WHERE id = ANY (v_noted.note_ids);
    END LOOP;
    RETURN v_read;
END $$;
