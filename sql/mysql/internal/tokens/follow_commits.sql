-- sqlq_follow_commits(note_ids): follows 'commit' notes. Once the transaction that held a job's token has ended, the job
-- finishes if that committed, and otherwise gets the outcome that was kept.
-- Locks: the caller holds the notes. Tries the jobs and their tokens, then as sqlq_end_claims.
DROP PROCEDURE IF EXISTS sqlq_follow_commits;
CREATE PROCEDURE sqlq_follow_commits(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_note_id, v_job_id BIGINT;
    DECLARE v_outcomes LONGTEXT CHARSET utf8mb4;
    DECLARE v_is_kept BOOLEAN;
    DECLARE v_count INT;

    WHILE v_index < JSON_LENGTH(p_note_ids) DO
        SET v_note_id = JSON_EXTRACT(p_note_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        SELECT n.subject_id, j.process_id <=> -1 INTO v_job_id, v_is_kept
        FROM sqlq_notes n LEFT JOIN sqlq_job_rows j ON j.id = n.subject_id WHERE n.id = v_note_id;
        SELECT COUNT(*) INTO v_count FROM sqlq_tokens WHERE job_id = v_job_id AND v_is_kept FOR UPDATE SKIP LOCKED;
        IF v_count > 0 THEN
            SELECT COUNT(*) INTO v_count FROM sqlq_job_rows WHERE id = v_job_id FOR UPDATE SKIP LOCKED;
        END IF;
        IF v_count > 0 THEN
            SELECT CONCAT('[', outcome, ']') INTO v_outcomes FROM sqlq_long_jobs WHERE job_id = v_job_id;
            CALL sqlq_close_tokens(-1, v_outcomes, v_count);
            CALL sqlq_settle_claims(-1, v_outcomes);
            SET v_is_kept = FALSE;
        END IF;
        IF v_is_kept THEN
            CALL sqlq_put_off_notes(JSON_ARRAY(v_note_id), TRUE);
        ELSE
            DELETE FROM sqlq_notes WHERE id = v_note_id;
        END IF;
    END WHILE;
END;
