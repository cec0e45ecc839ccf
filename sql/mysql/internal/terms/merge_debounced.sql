-- sqlq_merge_debounced(note_ids, page_size, OUT jobs_read): follows 'debounce' notes. The jobs of each line that no worker has
-- started become one, through sqlq_merge_line.
-- Locks: the caller holds the notes. Tries the jobs, which have no unique keys to wait for.
DROP PROCEDURE IF EXISTS sqlq_merge_debounced;
CREATE PROCEDURE sqlq_merge_debounced(p_note_ids LONGTEXT CHARSET utf8mb4, p_page_size INT, OUT p_read INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_line VARBINARY(780);
    DECLARE v_note_ids, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_found, v_locked INT;
    DECLARE v_first_id, v_last_id BIGINT;
    DECLARE v_first_at DATETIME(6);
    DECLARE v_any_is_new BOOLEAN;
    DECLARE c_lines CURSOR FOR
        SELECT n.line, CONCAT('[', GROUP_CONCAT(n.id), ']') FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id GROUP BY n.line ORDER BY MIN(n.id);

    SET p_read = 0;
    CALL sqlq_release_lone_jobs(p_note_ids);
    OPEN c_lines;
    each_line: WHILE p_read < p_page_size DO
        BEGIN
            DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_line = NULL;
            FETCH c_lines INTO v_line, v_note_ids;
        END;
        IF v_line IS NULL THEN
            LEAVE each_line;
        END IF;
        -- Going last in its order again and again, a job would never run, so after max_wait it takes in no more.
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_found, v_ids FROM (
            SELECT j.id FROM sqlq_terms t FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = t.job_id
            WHERE t.debounce_line = v_line AND COALESCE(j.started_at, j.finished_at) IS NULL
              AND (j.order_key IS NOT NULL AND NOT j.wait_kind <=> 'debounce'
                   AND j.created_at + INTERVAL ROUND(j.max_wait * 1e6) MICROSECOND <= UTC_TIMESTAMP(6)) IS NOT TRUE
            LIMIT p_page_size) unstarted;
        SET p_read = p_read + GREATEST(v_found, 5);  -- A line costs as much as five jobs.
        SELECT COUNT(*), MIN(j.id), SUBSTRING_INDEX(GROUP_CONCAT(j.id ORDER BY COALESCE(j.latest_id, j.id) DESC), ',', 1), MIN(j.created_at),
               MAX(j.wait_kind = 'debounce')
        INTO v_locked, v_first_id, v_last_id, v_first_at, v_any_is_new FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE COALESCE(j.started_at, j.finished_at) IS NULL FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        IF v_locked < v_found THEN
            CALL sqlq_put_off_notes(v_note_ids, TRUE);
            ITERATE each_line;
        ELSEIF v_any_is_new THEN
            CALL sqlq_merge_line(v_ids, v_first_id, v_last_id, v_first_at);
            IF v_found = p_page_size THEN  -- The line may have more, and the job must not run without them.
                CALL sqlq_put_off_notes(v_note_ids, FALSE);
                ITERATE each_line;
            END IF;
            CALL sqlq_release_jobs(CONCAT('[', v_first_id, ']'), 'debounce');
        END IF;
        CALL sqlq_delete_notes(v_note_ids);
    END WHILE;
END;
