-- sqlq_follow_notes(): expires jobs, and does the work that changes to jobs have left for later.
-- The first round takes the notes that are due, the urgent ones first. Each later one takes the urgent notes that the last
-- has left, so that a call which ends a member also ends its batch and makes the callback ready.
--   'parent'                      This job has ended or reopened, and dependents may watch it.
--   'dependent'                   This job's parents, or the jobs of its join, have not been looked at.
--   'joins'                       This job is gone, and has children or joins.
--   'count'                       This batch has changed, and may have to end or to reopen.
--   'cancel', 'retry', 'restore'  This is to be done to the batch's members.
--   'restart', 'reset'            So is this.
--   'debounce'                    This debounce key has jobs to merge, or one that may go on.
-- PostgreSQL: it needs READ COMMITTED, as each routine reads again once it has its locks. Returns how many jobs and notes it
-- took. There are also these kinds:
--   'verdict'                     This parent's verdict may no longer be needed.
--   'signal'                      This job has a new signal.
--   'commit'                      This job's outcome waits for the transaction that completed it.
--   'turn'                        This order key's turn may be free.
--   'expiry'                      This job has absorbed a duplicate that expires later.
--   'fair'                        A job has a fair key, and claims must begin to look for those.
-- Locks: tries notes, jobs and batches. Never waits.
CREATE OR REPLACE FUNCTION sqlq_follow_notes() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_due_by timestamptz := sqlq_now();
    v_notes record;
    v_taken integer := 0;
    v_changed integer := 0;
BEGIN
    IF (SELECT true FROM sqlq_terms WHERE generation = ANY (sqlq_live_generations('terms')) AND expires_at <= v_due_by ORDER BY generation, expires_at LIMIT 1) THEN
        v_taken := sqlq_expire_jobs();
    END IF;
    FOR v_round IN 1..50 LOOP
        SELECT count(*) AS taken, array_agg(id) FILTER (WHERE kind IN ('parent', 'dependent') AND due_at = 'epoch') AS of_urgent_edges,
               array_agg(id) FILTER (WHERE kind IN ('parent', 'dependent') AND due_at > 'epoch') AS of_edges,
               array_agg(id) FILTER (WHERE kind = 'verdict') AS of_verdicts, array_agg(id) FILTER (WHERE kind = 'count') AS of_counts,
               array_agg(id) FILTER (WHERE kind IN ('cancel', 'retry', 'restore', 'restart', 'reset')) AS of_members,
               array_agg(id) FILTER (WHERE kind = 'turn') AS of_turns, array_agg(id) FILTER (WHERE kind = 'debounce') AS of_merges,
               array_agg(id) FILTER (WHERE kind = 'fair') AS of_fairness, array_agg(id) FILTER (WHERE kind = 'signal') AS of_signals,
               array_agg(id) FILTER (WHERE kind = 'commit') AS of_commits, array_agg(id) FILTER (WHERE kind = 'expiry') AS of_expiries,
               array_agg(id) FILTER (WHERE kind = 'joins') AS of_joins
        INTO v_notes FROM (
            SELECT n.* FROM unnest(sqlq_live_generations('notes')) live, LATERAL (
                SELECT id, kind, due_at FROM sqlq_notes WHERE generation = live AND due_at <= v_due_by
                ORDER BY due_at LIMIT sqlq_size_limit('notes per round') FOR UPDATE SKIP LOCKED) n
            ORDER BY due_at LIMIT sqlq_size_limit('notes per round')) due;
        EXIT WHEN v_notes.taken = 0;
        v_taken := v_taken + v_notes.taken;

        IF v_notes.of_fairness IS NOT NULL THEN
            PERFORM sqlq_begin_fairness(v_notes.of_fairness);
        END IF;
        IF v_notes.of_merges IS NOT NULL THEN
            v_changed := v_changed + sqlq_merge_debounced(v_notes.of_merges);
        END IF;
        IF v_notes.of_expiries IS NOT NULL THEN
            PERFORM sqlq_extend_expiries(v_notes.of_expiries);
        END IF;
        IF v_notes.of_signals IS NOT NULL THEN
            PERFORM sqlq_follow_signals(v_notes.of_signals);
        END IF;
        IF v_notes.of_commits IS NOT NULL THEN
            PERFORM sqlq_follow_commits(v_notes.of_commits);
        END IF;
        IF v_notes.of_turns IS NOT NULL THEN
            v_changed := v_changed + sqlq_pass_turns(v_notes.of_turns);
        END IF;
        IF v_notes.of_members IS NOT NULL THEN
            v_changed := v_changed + sqlq_change_members(v_notes.of_members);
        END IF;
        IF v_notes.of_urgent_edges IS NOT NULL THEN
            v_changed := v_changed + sqlq_follow_edges(v_notes.of_urgent_edges, true);
        END IF;
        IF v_notes.of_edges IS NOT NULL THEN
            v_changed := v_changed + sqlq_follow_edges(v_notes.of_edges, false);
        END IF;
        IF v_notes.of_counts IS NOT NULL THEN
            PERFORM sqlq_count_members(v_notes.of_counts);
        END IF;
        IF v_notes.of_joins IS NOT NULL THEN
            v_changed := v_changed + sqlq_drop_joins(v_notes.of_joins);
        END IF;
        IF v_notes.of_verdicts IS NOT NULL THEN
            PERFORM sqlq_drop_verdicts(v_notes.of_verdicts);
        END IF;
        EXIT WHEN v_taken + v_changed > 5 * sqlq_size_limit('notes per round');
        v_due_by := 'epoch';
        -- This costs far less than starting a round that finds nothing.
        PERFORM FROM sqlq_notes WHERE generation = ANY (sqlq_live_generations('notes')) AND due_at <= v_due_by ORDER BY generation, due_at LIMIT 1;
        EXIT WHEN NOT FOUND;
    END LOOP;
    RETURN v_taken;
END $$;
