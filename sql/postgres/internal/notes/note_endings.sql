-- sqlq_note_endings(ending, batch_ids, old_states, watched_ids): tells the batches and the dependents of the jobs that one
-- call to sqlq_set_ending changes. Each batch's counts are to follow its members, and each watched job gets a 'parent' note.
-- PostgreSQL: it is called after the change, and leaves a 'count' note for each batch. batch_ids has an element for each
-- member, as old_states has for a reopening.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_note_endings(p_ending text, p_batch_ids bigint[], p_old_states text[], p_watched_ids bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_sign constant integer := CASE p_ending WHEN 'reopened' THEN -1 ELSE 1 END;
BEGIN
    IF p_batch_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, finished, failed, cancelled)
        SELECT 'count', batch_id, count(*) FILTER (WHERE state = 'finished'), v_sign * count(*) FILTER (WHERE state = 'failed'),
               v_sign * count(*) FILTER (WHERE state IN ('cancelled', 'discarded'))
        FROM (SELECT batch_id, coalesce(old_state, p_ending) AS state
              FROM (SELECT unnest(p_batch_ids) AS batch_id, unnest(p_old_states) AS old_state) given) members
        GROUP BY batch_id;
    END IF;
    IF p_watched_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id) SELECT 'parent', unnest(p_watched_ids);
    END IF;
    IF p_ending <> 'finished' THEN  -- Only a call that goes on to follow notes records a success.
        PERFORM sqlq_wake();
    END IF;
END $$;
