-- sqlq_change_members(note_ids, page_size, OUT members_read): follows the notes that ask for a batch's members to be
-- changed, a page at a time.
--   'cancel'   Cancels those that have not ended, or that hold their order keys, in the name of whoever cancelled the batch.
--   'retry'    Retries those that failed or expired.
--   'restore'  Also retries those that were cancelled, since the batch itself was.
--   'restart' and 'reset' are as those two, and have the members forget their steps.
-- After the last member, a 'count' note replaces the note.
-- Locks: the caller holds the notes. Tries the members, which have no unique keys to wait for.
DROP PROCEDURE IF EXISTS sqlq_change_members;
CREATE PROCEDURE sqlq_change_members(p_note_ids LONGTEXT CHARSET utf8mb4, p_page_size INT, OUT p_read INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_note_id, v_batch_id, v_after_id, v_busy_id BIGINT;
    DECLARE v_kind VARCHAR(10) CHARSET ascii;
    DECLARE v_who VARCHAR(255) CHARSET utf8mb4;
    DECLARE v_applies BOOLEAN;
    DECLARE v_count, v_changed INT;
    DECLARE v_wanted, v_locked LONGTEXT CHARSET utf8mb4;

    SET p_read = 0;
    WHILE v_index < JSON_LENGTH(p_note_ids) AND p_read < p_page_size DO
        SET v_note_id = JSON_EXTRACT(p_note_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        -- A cancel overtakes a retry that is still under way.
        SELECT n.kind, n.subject_id, n.after_id, n.kind = 'cancel' OR NOT j.cancel_requested, IF(n.kind = 'cancel', j.cancelled_by, NULL)
        INTO v_kind, v_batch_id, v_after_id, v_applies, v_who
        FROM sqlq_notes n LEFT JOIN sqlq_job_rows j ON j.id = n.subject_id WHERE n.id = v_note_id;
        SELECT COUNT(*), MAX(page.job_id), CONCAT('[', GROUP_CONCAT(IF(IF(v_kind = 'cancel',
                   j.state NOT IN ('finished', 'failed', 'cancelled') OR j.wait_kind = 'retry' OR (j.state = 'failed' AND j.keeps_turn),
                   j.state = 'failed' OR j.wait_kind = 'members' OR (j.state = 'cancelled' AND (
                       v_kind IN ('restore', 'reset') OR (j.expires_at <= j.finished_at AND LEFT(j.error, 8) = 'Expired:')))), j.id, NULL)), ']')
        INTO v_count, v_after_id, v_wanted FROM (
            SELECT job_id FROM sqlq_members FORCE INDEX (PRIMARY) WHERE v_applies AND batch_id = v_batch_id AND job_id > v_after_id
            ORDER BY job_id LIMIT p_page_size) page
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = page.job_id;
        SET p_read = p_read + GREATEST(v_count, 10);  -- A small batch costs as much as ten members.
        SELECT CONCAT('[', GROUP_CONCAT(j.id ORDER BY j.id), ']'), MIN(IF(j.id IS NULL, given.id, NULL))
        INTO v_locked, v_busy_id FROM JSON_TABLE(v_wanted, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        IF v_locked IS NOT NULL THEN
            CALL sqlq_sign_cancels(v_locked, v_who);
            CALL sqlq_change_jobs(CASE v_kind WHEN 'restore' THEN 'retry' WHEN 'reset' THEN 'restart' ELSE v_kind END, v_locked, TRUE, v_changed);
        END IF;

        IF v_busy_id IS NULL AND v_count < p_page_size THEN
            UPDATE sqlq_notes SET kind = 'count', due_at = DEFAULT WHERE id = v_note_id;
        ELSE
            UPDATE sqlq_notes SET after_id = COALESCE(v_busy_id - 1, v_after_id) WHERE id = v_note_id;
            CALL sqlq_put_off_notes(JSON_ARRAY(v_note_id), v_busy_id IS NOT NULL AND v_locked IS NULL);
        END IF;
    END WHILE;
END;
