-- sqlq_merge_debounced(note_ids, page_size, OUT jobs_read): the waiting jobs of one task and debounce key
-- become one: the oldest, with the arguments and options of the latest enqueue, and with fresh attempts. A job that is
-- running, or has steps, is not merged but ends first, as sqlq_hold_debounced sees to.
-- MySQL: it follows 'debounce' notes, and the other jobs' ids stay as aliases.
-- Locks: the caller holds the notes. Tries the jobs, which have no unique keys to wait for. A running job is locked too, so
-- that the note of its ending is followed only after this call.

-- sqlq_unblock_lone_jobs(note_ids): a shortcut for the 'debounce' notes whose lines have one job or none, and so nothing to
-- merge. It unblocks all the new jobs at once, deletes the notes, and leaves any other case to sqlq_merge_debounced.
-- Locks: the caller holds the notes. Tries the jobs.
DROP PROCEDURE IF EXISTS sqlq_unblock_lone_jobs;
CREATE PROCEDURE sqlq_unblock_lone_jobs(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_pairs, v_job_ids LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(CONCAT('[', n.id, ',', COALESCE((
               SELECT job_id FROM sqlq_terms FORCE INDEX (to_merge) WHERE debounce_line = n.line LIMIT 1), 0), ']')), ']')
    INTO v_pairs FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    WHERE (SELECT job_id FROM sqlq_terms FORCE INDEX (to_merge) WHERE debounce_line = n.line LIMIT 1 OFFSET 1) IS NULL;
    IF v_pairs IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(given.note_id), ']'), CONCAT('[', GROUP_CONCAT(DISTINCT j.id), ']') INTO p_note_ids, v_job_ids
        FROM JSON_TABLE(v_pairs, '$[*]' COLUMNS (note_id BIGINT PATH '$[0]', id BIGINT PATH '$[1]')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = NULLIF(given.id, 0)
        WHERE given.id = 0 OR j.waits_on = 'debounce' FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        CALL sqlq_delete_notes(p_note_ids);
    END IF;
    IF v_job_ids IS NOT NULL THEN
        UPDATE JSON_TABLE(v_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.run_at = LEAST(j.run_at, j.created_at + INTERVAL ROUND(j.max_wait * 1e6) MICROSECOND) WHERE j.max_wait IS NOT NULL;
        CALL sqlq_unblock_jobs(v_job_ids, 'debounce');
    END IF;
END;

-- sqlq_merge_line(job_ids, first_id, last_id, first_at): makes these jobs of one debounce line into one: the first, with the
-- arguments and options of the last. The others' ids stay as its aliases. It is left waiting for a merge.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_merge_line;
CREATE PROCEDURE sqlq_merge_line(p_job_ids LONGTEXT CHARSET utf8mb4, p_first_id BIGINT, p_last_id BIGINT, p_first_at DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_others LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    CALL sqlq_withdraw(p_job_ids);
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', j.order_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.order_key IS NOT NULL;
    UPDATE sqlq_job_rows j STRAIGHT_JOIN sqlq_job_rows l ON l.id = p_last_id
    SET j.args = l.args, j.meta = l.meta, j.queue = l.queue, j.priority = l.priority, j.max_attempts = l.max_attempts,
        j.max_run_time = l.max_run_time, j.concurrency_key = l.concurrency_key, j.concurrency_limit = l.concurrency_limit,
        j.limit_key = l.limit_key, j.rate_key = l.rate_key, j.key_rule = l.key_rule, j.fair_key = l.fair_key, j.order_key = l.order_key,
        j.keeps_turn = l.keeps_turn, j.max_wait = l.max_wait, j.expires_at = l.expires_at, j.latest_id = COALESCE(l.latest_id, l.id),
        j.created_at = p_first_at, j.run_at = COALESCE(LEAST(l.run_at, p_first_at + INTERVAL ROUND(l.max_wait * 1e6) MICROSECOND), l.run_at),
        j.awaits_turn = l.order_key IS NOT NULL, j.state = 'scheduled', j.due_at = NULL, j.wait_kind = 'debounce', j.waits_on = 'debounce',
        j.attempts = 0, j.crashes = 0, j.lone_crashes = 0, j.suspect_group = NULL, j.started_at = NULL, j.unknown_since = NULL, j.earlier_runs = NULL
    WHERE j.id = p_first_id;
    -- In an order, it stands where its latest enqueue does.
    UPDATE sqlq_terms t STRAIGHT_JOIN sqlq_job_rows j ON j.id = p_first_id
    SET t.place = j.latest_id, t.place_offset = 0, t.order_key = j.order_key, t.expires_at = j.expires_at WHERE t.job_id = p_first_id;

    IF JSON_LENGTH(p_job_ids) > 1 THEN
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_others FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given WHERE id <> p_first_id;
        UPDATE JSON_TABLE(v_others, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (by_job) ON a.job_id = given.id SET a.job_id = p_first_id;
        INSERT INTO sqlq_aliases (id, job_id) SELECT id, p_first_id FROM JSON_TABLE(v_others, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        CALL sqlq_move_signals(v_others);
        UPDATE JSON_TABLE(v_others, '$[*]' COLUMNS (id BIGINT PATH '$')) given  -- So their going leaves the line no note.
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id SET t.debounce_line = NULL;
        CALL sqlq_set_ending('discarded', v_others, NULL, NULL, v_count);
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_merge_debounced;
CREATE PROCEDURE sqlq_merge_debounced(p_note_ids LONGTEXT CHARSET utf8mb4, p_page_size INT, OUT p_read INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_line VARBINARY(780);
    DECLARE v_note_ids, v_ids, v_waiting LONGTEXT CHARSET utf8mb4;
    DECLARE v_found, v_locked INT;
    DECLARE v_first_id, v_last_id BIGINT;
    DECLARE v_first_at DATETIME(6);
    DECLARE v_any_is_new BOOLEAN;
    DECLARE c_lines CURSOR FOR
        SELECT n.line, CONCAT('[', GROUP_CONCAT(n.id), ']') FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id GROUP BY n.line ORDER BY MIN(n.id);

    SET p_read = 0;
    CALL sqlq_unblock_lone_jobs(p_note_ids);
    OPEN c_lines;
    each_line: WHILE p_read < p_page_size DO
        BEGIN
            DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_line = NULL;
            FETCH c_lines INTO v_line, v_note_ids;
        END;
        IF v_line IS NULL THEN
            LEAVE each_line;
        END IF;
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_found, v_ids FROM (
            SELECT j.id FROM sqlq_terms t FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_debounced_jobs j ON j.id = t.job_id
            WHERE t.debounce_line = v_line AND (NOT j.is_overdue OR j.ends_first OR (
                SELECT COUNT(DISTINCT COALESCE(other.order_key, '')) > 1
                FROM sqlq_terms o FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_debounced_jobs other ON other.id = o.job_id WHERE o.debounce_line = v_line))
            LIMIT p_page_size) unended;
        SET p_read = p_read + GREATEST(v_found, 5);  -- A line costs as much as five jobs.
        SELECT COUNT(IF(j.finished_at IS NULL, 1, NULL)) INTO v_locked FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        IF v_locked < v_found THEN
            CALL sqlq_put_off_notes(v_note_ids, TRUE);
            ITERATE each_line;
        END IF;

        SELECT CONCAT('[', GROUP_CONCAT(j.id ORDER BY j.id), ']'), MIN(j.id), SUBSTRING_INDEX(GROUP_CONCAT(j.id ORDER BY COALESCE(j.latest_id, j.id) DESC), ',', 1),
               COALESCE(MIN(IF(j.attempts = 0, j.created_at, NULL)), MAX(j.created_at)), MAX(j.waits_on = 'debounce')
        INTO v_waiting, v_first_id, v_last_id, v_first_at, v_any_is_new FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_debounced_jobs j ON j.id = given.id WHERE NOT j.ends_first;
        IF v_any_is_new OR JSON_LENGTH(v_waiting) > 1 THEN
            CALL sqlq_merge_line(v_waiting, v_first_id, v_last_id, v_first_at);
        END IF;
        IF v_found = p_page_size AND JSON_LENGTH(v_waiting) > 1 THEN  -- The line may have more, and the job must not run without them.
            CALL sqlq_put_off_notes(v_note_ids, FALSE);
        ELSE
            CALL sqlq_hold_debounced(v_line, v_ids, v_first_id);
            CALL sqlq_delete_notes(v_note_ids);
        END IF;
    END WHILE;
END;
