-- sqlq_release_lone_jobs(note_ids): a shortcut for the 'debounce' notes whose lines have one job, and so nothing to merge.
-- It releases all those jobs at once, deletes their notes, and leaves any other case to sqlq_merge_debounced.
-- Locks: the caller holds the notes. Tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_release_lone_jobs(p_note_ids bigint[]) RETURNS void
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
        PERFORM sqlq_release_jobs(v_job_ids, 'debounce');
        DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids);
    END IF;
END $$;
