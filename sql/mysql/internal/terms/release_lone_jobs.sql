-- sqlq_release_lone_jobs(note_ids): a shortcut for the 'debounce' notes whose lines have one job, and so nothing to merge.
-- It releases all those jobs at once, deletes their notes, and leaves any other case to sqlq_merge_debounced.
-- Locks: the caller holds the notes. Tries the jobs.
DROP PROCEDURE IF EXISTS sqlq_release_lone_jobs;
CREATE PROCEDURE sqlq_release_lone_jobs(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_pairs, v_job_ids LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(CONCAT('[', n.id, ',', (
               SELECT job_id FROM sqlq_terms FORCE INDEX (to_merge) WHERE debounce_line = n.line LIMIT 1), ']')), ']')
    INTO v_pairs FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    WHERE (SELECT job_id FROM sqlq_terms FORCE INDEX (to_merge) WHERE debounce_line = n.line LIMIT 1 OFFSET 1) IS NULL;
    IF v_pairs IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(given.note_id), ']'), CONCAT('[', GROUP_CONCAT(DISTINCT j.id), ']') INTO p_note_ids, v_job_ids
        FROM JSON_TABLE(v_pairs, '$[*]' COLUMNS (note_id BIGINT PATH '$[0]', id BIGINT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.wait_kind = 'debounce' FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        UPDATE JSON_TABLE(v_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.run_at = LEAST(j.run_at, j.created_at + INTERVAL ROUND(j.max_wait * 1e6) MICROSECOND) WHERE j.max_wait IS NOT NULL;
        CALL sqlq_release_jobs(v_job_ids, 'debounce');
        CALL sqlq_delete_notes(p_note_ids);
    END IF;
END;
