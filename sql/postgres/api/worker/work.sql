-- sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to
-- idle jobs to start now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims;
-- an older one, or a pruned process, is refused.
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
CREATE OR REPLACE FUNCTION sqlq_work(process_id bigint, seq bigint, outcomes jsonb, idle integer, ahead integer)
RETURNS TABLE (
    id bigint, task text, queue text, args text, meta text, attempt integer,
    run_at double precision, needs_keys boolean, holds_slot boolean, max_attempts integer, max_run_time double precision)
LANGUAGE plpgsql SET search_path FROM CURRENT
-- A queue's statistics are always stale, so the planner is left only the plans whose cost follows the call.
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
DECLARE
    v_process sqlq_processes;
    v_dead_before bigint;
BEGIN
    IF (seq > 0 AND idle >= 0 AND ahead >= 0 AND greatest(idle, ahead) <= sqlq_size_limit('jobs per call')) IS NOT TRUE THEN
        PERFORM sqlq_refuse('seq must be positive, and idle and ahead from 0 to ' || sqlq_size_limit('jobs per call'));
    END IF;
    SELECT * INTO v_process FROM sqlq_processes p WHERE p.id = process_id FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM sqlq_refuse('stale worker: the process is not registered');
    ELSIF current_setting('transaction_isolation') <> 'read committed' AND v_process.kind <> 'inline' THEN
        PERFORM sqlq_refuse('sqlq_work must run at READ COMMITTED: an older snapshot would miss slots in use');
    ELSIF seq < v_process.seq THEN
        PERFORM sqlq_refuse('stale worker: a later call has been made');
    ELSIF seq > v_process.seq THEN
        v_process.seq := seq;
        IF outcomes <> '[]' THEN
            v_process.finished := v_process.finished + sqlq_record_outcomes(process_id, outcomes);
        END IF;
        PERFORM sqlq_free_expired_slots();
        IF v_process.suspect_id IS NOT NULL THEN
            SELECT j.id INTO v_process.suspect_id FROM sqlq_job_rows j
            WHERE j.id = v_process.suspect_id AND j.process_id = v_process.id;
        END IF;
        IF v_process.suspect_id IS NULL AND idle > 0 THEN
            v_process.suspect_id := sqlq_claim_suspect(v_process);
        END IF;
        IF v_process.suspect_id IS NULL AND idle + ahead > 0 THEN
            -- A claim from the floor reads every job above it, so the floor is dropped once those outnumber the dead
            -- entries.
            IF v_process.floor_id IS NOT NULL AND (sqlq_now() >= v_process.floor_until
                    OR pg_sequence_last_value('sqlq_job_rows_id_seq') - v_process.floor_id > v_process.dead_entries) THEN
                v_process.floor_id := NULL;
            END IF;
            v_dead_before := sqlq_dead_entries_read();
            PERFORM sqlq_claim(v_process, idle, ahead);
            v_process := sqlq_floor(v_process, sqlq_dead_entries_read() - v_dead_before);
        END IF;
        UPDATE sqlq_processes p
        SET seq = v_process.seq, suspect_id = v_process.suspect_id, finished = v_process.finished, heartbeat_at = sqlq_now(),
            dead_entries = v_process.dead_entries, floor_id = v_process.floor_id, floor_until = v_process.floor_until
        WHERE p.id = v_process.id;
    END IF;

    RETURN QUERY
    SELECT j.id, j.task, j.queue, j.args, j.meta, j.attempts, date_part('epoch', j.run_at), j.needs_keys, j.holds_slot,
           j.max_attempts, j.max_run_time
    FROM sqlq_job_rows j
    WHERE j.state = 'claimed' AND j.process_id = v_process.id AND j.claim_seq = v_process.seq
    ORDER BY j.claim_rank, j.priority, j.id;
END $$;
