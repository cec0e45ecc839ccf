-- sqlq_follow_commits(note_ids): follows 'commit' notes. Once the transaction that held a job's token has ended, the job
-- finishes if that committed, and otherwise gets the outcome that was kept.
-- Locks: the caller holds the notes. Tries the jobs and their tokens, then as sqlq_end_claims.
CREATE OR REPLACE FUNCTION sqlq_follow_commits(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_ids bigint[] := ARRAY(SELECT subject_id FROM sqlq_notes WHERE id = ANY (p_note_ids));
    v_outcomes jsonb;
    v_by_id jsonb;
BEGIN
    v_ids := ARRAY(SELECT job_id FROM sqlq_tokens WHERE job_id = ANY (v_ids) FOR UPDATE SKIP LOCKED);
    v_ids := ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND process_id + 0 = -1 FOR UPDATE SKIP LOCKED);
    IF v_ids <> '{}' THEN
        SELECT jsonb_agg(outcome::jsonb), jsonb_object_agg(job_id, outcome::jsonb) INTO v_outcomes, v_by_id
        FROM sqlq_long_jobs WHERE job_id = ANY (v_ids);
        PERFORM sqlq_close_tokens(-1, v_outcomes);
        PERFORM sqlq_settle_claims(-1, v_by_id);
        PERFORM sqlq_wake();
    END IF;
    DELETE FROM sqlq_notes n WHERE id = ANY (p_note_ids) AND (SELECT process_id FROM sqlq_job_rows WHERE id = n.subject_id) IS DISTINCT FROM -1;
    PERFORM sqlq_put_off_notes(p_note_ids, true);
END $$;
