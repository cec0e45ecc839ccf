-- sqlq_follow_signals(note_ids): follows 'signal' notes. A job that waits for one of its signals becomes ready.
-- A signal is dropped if it is not the first of its name, or if its job has finished or is gone.
-- Locks: the caller holds the notes. Tries the jobs and the signals.
CREATE OR REPLACE FUNCTION sqlq_follow_signals(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    -- A job may be unseen because its producer has not committed, so its signals are kept while any transaction is open
    -- that began before their note was first followed.
    v_oldest_open constant bigint := pg_snapshot_xmin(pg_current_snapshot())::text;
    v_this_transaction constant bigint := pg_current_xact_id()::text;
    v_ids constant bigint[] := ARRAY(SELECT DISTINCT subject_id + 0 FROM sqlq_notes WHERE id = ANY (p_note_ids));
    v_locked constant bigint[] := ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) FOR UPDATE SKIP LOCKED);
    v_busy constant bigint[] := ARRAY(
        SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids)
        UNION SELECT subject_id FROM sqlq_notes n WHERE id = ANY (p_note_ids) AND coalesce(nullif(after_id, 0), v_this_transaction) > v_oldest_open AND coalesce(
            (SELECT true FROM sqlq_aliases WHERE id = n.subject_id), (SELECT true FROM sqlq_finished_rows WHERE id = n.subject_id)) IS NULL
        EXCEPT SELECT unnest(v_locked));
    v_gone constant bigint[] := ARRAY(SELECT unnest(v_ids) EXCEPT SELECT unnest(v_locked || v_busy));
BEGIN
    PERFORM sqlq_mark_long(v_locked);
    DELETE FROM sqlq_signals WHERE id = ANY (ARRAY(  -- A note without a name is about all of its job's signals.
        SELECT repeats.id FROM (SELECT DISTINCT subject_id + 0 AS subject_id, line FROM sqlq_notes WHERE id = ANY (p_note_ids) AND subject_id + 0 = ANY (v_locked)) n, LATERAL (
            SELECT unnest((array_agg(id ORDER BY id))[2:]) AS id FROM sqlq_signals
            WHERE job_id = n.subject_id AND name >= coalesce(n.line, '')
              AND name <= coalesce(n.line, (SELECT max(name) FROM sqlq_signals WHERE job_id = n.subject_id)) GROUP BY name) repeats));
    UPDATE sqlq_job_rows j SET state = 'ready', generation = DEFAULT, due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = v_now
    WHERE id = ANY (v_locked) AND coalesce(wait_kind, '') = 'signal'
      AND (SELECT sqlq_received(j.id, kind, name, value) IS NOT NULL FROM sqlq_steps WHERE job_id = j.id AND name = substr(j.waits_on, length('signal:') + 1));
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
    IF v_gone <> '{}' THEN
        PERFORM sqlq_move_signals(v_gone);
        DELETE FROM sqlq_signals WHERE id = ANY (ARRAY(
            SELECT id FROM sqlq_signals WHERE job_id = ANY (ARRAY(
                SELECT unnest(v_gone) EXCEPT SELECT id FROM sqlq_aliases WHERE id = ANY (v_gone)))
            FOR UPDATE SKIP LOCKED));
    END IF;
    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids) AND subject_id + 0 <> ALL (v_busy);
    UPDATE sqlq_notes SET after_id = v_this_transaction WHERE id = ANY (p_note_ids) AND after_id = 0;
    PERFORM sqlq_put_off_notes(p_note_ids, true);
END $$;
