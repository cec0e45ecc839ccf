-- sqlq_claim_ready(process, idle, ahead, start_within, tasks, is_listed): claims ready jobs in the order of the worker's
-- queue patterns: up to idle to start now, and up to ahead more. Each round finds the next candidates and takes them.
-- Jobs with gates or unique keys are read ahead only for a worker that starts or hands back each within start_within.
-- A call passes over about 1,000 jobs at most, or 10,000 while it has claimed none, and leaves the rest to the next.
-- PostgreSQL: it returns how many it claimed, and the worker's fair cursors.
-- Locks: tries jobs, unique keys and gates. Never waits.
CREATE OR REPLACE FUNCTION sqlq_claim_ready(
    p_process sqlq_processes, p_idle integer, p_ahead integer, p_start_within double precision, p_tasks text[], p_is_listed boolean,
    OUT taken integer, OUT fair_cursors jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    v_pattern record;
    v_after_priority integer;
    v_after_id bigint;
    v_candidates record;
    v_took record;
    v_taken integer := 0;
    v_seen integer := 0;
    v_may_skip boolean := true;
    v_has_rotated boolean;
    v_cursors jsonb := (SELECT coalesce(p_process.fair_cursors, cursors, '{}') FROM sqlq_fairness WHERE id = 1 AND is_used);
BEGIN
    <<patterns>>
    FOR v_pattern IN SELECT * FROM sqlq_process_queues WHERE process_id = p_process.id ORDER BY position LOOP
        v_after_priority := p_process.min_priority;
        v_after_id := 0;
        FOR v_round IN 1..32 LOOP
            -- A round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
            v_candidates := sqlq_find_candidates(
                v_pattern.first_name, v_pattern.last_name, p_process.max_priority, v_after_priority, v_after_id,
                p_tasks, p_is_listed, p_idle + p_ahead - v_taken + least(3 * (v_seen - v_taken), 1000));
            EXIT WHEN v_candidates.ids IS NULL;

            v_has_rotated := false;
            IF v_cursors IS NULL THEN
                v_took := sqlq_take_candidates(
                    p_process, v_pattern.position, v_candidates.ids, false, p_idle - v_taken, p_idle + p_ahead - v_taken, p_start_within);
            ELSE
                v_took := sqlq_take_in_turns(
                    p_process, v_pattern.position, v_candidates.ids, p_idle - v_taken, p_idle + p_ahead - v_taken, p_start_within,
                    p_tasks, p_is_listed, v_taken = 0 AND v_round >= 3, v_cursors);
                v_has_rotated := v_took.has_rotated;
                p_process.fair_cursors := CASE WHEN v_has_rotated THEN v_took.cursors ELSE p_process.fair_cursors END;
                v_cursors := CASE WHEN NOT v_took.gives_up THEN v_took.cursors END;
            END IF;
            v_seen := v_seen + v_took.seen;
            v_taken := v_taken + v_took.taken;
            -- Another worker is at a busy gate, and will soon have claimed or parked its jobs.
            EXIT patterns WHEN v_taken >= p_idle + p_ahead OR v_took.ends = 'claim' OR (v_took.met_busy_gate AND v_seen - v_taken > 500);

            -- After a round that ended early, the next starts from the same job, where the decided jobs are now gone.
            IF v_took.ends IS NULL THEN
                EXIT WHEN NOT v_candidates.more_may_follow;
                CONTINUE WHEN v_seen = v_taken;  -- Many queues are read fastest from their start.
                v_after_priority := v_candidates.last_priority;
                -- A rotation takes other jobs than those found, so it leaves no id to go on from.
                v_after_id := CASE WHEN v_has_rotated THEN 0 ELSE v_candidates.ids[cardinality(v_candidates.ids)] END;
            END IF;
            IF v_took.ends IS NULL AND v_may_skip AND v_seen - v_taken >= 500 THEN
                v_after_id := sqlq_skip_backlog(v_after_id);
                v_may_skip := false;
            ELSE
                EXIT patterns WHEN v_seen - v_taken >= CASE v_taken WHEN 0 THEN 10000 ELSE 1000 END;
            END IF;
        END LOOP;
    END LOOP;
    taken := v_taken;
    fair_cursors := p_process.fair_cursors;
END $$;
