-- sqlq_claim_ready(process, idle, ahead, tasks, is_listed): claims ready jobs in the order of the worker's queue patterns.
-- Any job can be among the first `idle`. Reading ahead ends at the first job that would have to start at once.
-- Jobs at a full gate become its waiters, up to 1,000 a call; the rest are read past.
-- Locks: tries jobs, unique keys and gates. Never waits.
CREATE OR REPLACE FUNCTION sqlq_claim_ready(p_process sqlq_processes, p_idle integer, p_ahead integer, p_tasks text[], p_is_listed boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_began_at constant timestamptz := sqlq_now();
    v_rate_slots bigint[];
    v_special_tasks text[];
    v_keyed_tasks text[];
    v_wanted integer := p_idle + p_ahead;
    v_taken integer := 0;
    v_parked integer := 0;
    v_passed integer;
    v_closed_keys text[] := '{}';
    v_pattern record;
    v_job record;
    v_window record;
    v_plain bigint[];
    v_holders bigint[];
    v_unkeyed bigint[];
    v_waiters bigint[];
    v_waits_on text[];
    v_after_priority integer;
    v_after_id bigint;
    v_floor_id bigint;
    v_refused_signature text;
    v_admission sqlq_admission;
    v_key text;
BEGIN
    SELECT array_agg(name), array_agg(name) FILTER (
               WHERE (limit_to IS NOT NULL AND limit_key IS NULL) OR (rate_to IS NOT NULL AND rate_key IS NULL))
    INTO v_special_tasks, v_keyed_tasks
    FROM sqlq_tasks WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR NOT rerun_interrupted;

    FOR v_pattern IN SELECT * FROM sqlq_process_queues WHERE process_id = p_process.id ORDER BY position LOOP
        v_after_priority := p_process.min_priority;
        v_after_id := 0;
        v_floor_id := p_process.floor_id;
        v_passed := 0;
        FOR v_round IN 1..32 LOOP
            EXIT WHEN v_taken >= v_wanted;
            -- Each round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
            v_window := sqlq_find_candidates(
                v_pattern.first_name, v_pattern.last_name, p_process.max_priority, v_after_priority, v_after_id,
                v_closed_keys, p_tasks, p_is_listed, v_wanted - v_taken + least(3 * v_passed, 500), v_floor_id);
            -- Too few jobs lie above the floor, so the search starts again among all of them.
            IF v_window.ids IS NULL AND v_floor_id IS NOT NULL THEN
                v_floor_id := NULL;
                v_after_priority := p_process.min_priority;
                v_after_id := 0;
                CONTINUE;
            END IF;
            EXIT WHEN v_window.ids IS NULL;
            v_after_priority := v_window.last_priority;
            v_after_id := v_window.ids[cardinality(v_window.ids)];
            v_passed := v_passed + cardinality(v_window.ids) + v_taken;
            v_plain := '{}';
            v_holders := '{}';
            v_unkeyed := '{}';
            v_waiters := '{}';
            v_waits_on := '{}';

            FOR v_job IN
                SELECT j.id, j.task, j.unique_key,
                       CASE WHEN j.crashes > 0 OR j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL
                                 OR octet_length(j.args) > sqlq_size_limit('read ahead args bytes')
                                 OR j.task = ANY (v_special_tasks)
                       THEN (j.task, j.queue, j.concurrency_key, j.concurrency_limit, j.limit_key, j.rate_key)::text
                       END AS signature,
                       j.task = ANY (v_keyed_tasks) AND EXISTS (
                           SELECT FROM sqlq_tasks t WHERE t.name = j.task AND sqlq_lacks_keys(j, t)) AS needs_keys,
                       j.crashes = 0 AND octet_length(j.args) <= sqlq_size_limit('read ahead args bytes') AS harmless
                FROM sqlq_job_rows j
                -- Joining the state to '' keeps the planner on the primary key, and off the index of ready jobs.
                WHERE j.id = ANY (v_window.ids) AND j.state || '' = 'ready'
                ORDER BY j.priority, j.id FOR UPDATE SKIP LOCKED
            LOOP
                IF v_job.signature IS NULL THEN
                    v_plain := v_plain || v_job.id;
                    v_taken := v_taken + 1;
                ELSIF v_job.needs_keys AND (v_job.harmless OR v_taken < p_idle) THEN
                    v_unkeyed := v_unkeyed || v_job.id;
                    v_taken := v_taken + 1;
                ELSIF v_taken >= p_idle THEN
                    v_wanted := v_taken;
                ELSE
                    -- A job with the signature that was just refused gets the same verdict, without asking again.
                    IF v_job.signature IS DISTINCT FROM v_refused_signature THEN
                        v_admission := sqlq_admit(v_job.id, v_job.task, v_job.unique_key);
                        v_key := substr(v_admission.gate, strpos(v_admission.gate, ':') + 1);
                        v_refused_signature := CASE WHEN v_key IS NOT NULL THEN v_job.signature END;
                    END IF;
                    IF v_admission.verdict = 'acquired' THEN
                        IF v_admission.rate_slot_id IS NOT NULL THEN
                            v_rate_slots := v_rate_slots || v_admission.rate_slot_id;
                        END IF;
                        IF v_admission.holds_slot THEN
                            v_holders := v_holders || v_job.id;
                        ELSE
                            v_plain := v_plain || v_job.id;
                        END IF;
                        v_taken := v_taken + 1;
                    ELSIF v_admission.verdict = 'full' AND v_parked < 1000 THEN
                        v_waiters := v_waiters || v_job.id;
                        v_waits_on := v_waits_on || v_admission.gate;
                        v_parked := v_parked + 1;
                    ELSIF v_key <> ALL (v_closed_keys) AND v_key IS NOT NULL THEN
                        v_closed_keys := v_closed_keys || v_key;
                    END IF;
                END IF;
                EXIT WHEN v_taken >= v_wanted;
            END LOOP;

            v_passed := v_passed - v_taken;
            IF v_plain <> '{}' THEN
                PERFORM sqlq_mark_claimed(p_process, v_pattern.position, v_plain, false, false);
            END IF;
            IF v_holders <> '{}' THEN
                PERFORM sqlq_mark_claimed(p_process, v_pattern.position, v_holders, false, true);
            END IF;
            IF v_unkeyed <> '{}' THEN
                PERFORM sqlq_mark_claimed(p_process, v_pattern.position, v_unkeyed, true, false);
            END IF;
            IF v_waiters <> '{}' THEN
                PERFORM sqlq_park(v_waiters, v_waits_on);
            END IF;
            EXIT WHEN NOT v_window.more_may_follow;
        END LOOP;
    END LOOP;
    -- No job's code runs before this call returns, so each rate's window is moved by the time that the call took.
    IF v_rate_slots IS NOT NULL THEN
        UPDATE sqlq_slots SET expires_at = expires_at + (sqlq_now() - v_began_at) WHERE id = ANY (v_rate_slots);
    END IF;
END $$;
