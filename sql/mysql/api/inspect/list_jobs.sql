-- CALL sqlq_list_jobs(state, queue, task, low_id, high_id, newest_first, page_size): a page of the jobs whose ids
-- are in a range, ends included, in id order. A null filter matches all.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_jobs;
CREATE PROCEDURE sqlq_list_jobs(
    p_state VARCHAR(20) CHARSET ascii, p_queue TEXT CHARSET utf8mb4, p_task TEXT CHARSET utf8mb4,
    p_low_id BIGINT, p_high_id BIGINT, p_newest_first BOOLEAN, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_queue BLOB DEFAULT p_queue;
    DECLARE v_task BLOB DEFAULT p_task;
    DECLARE v_low_id BIGINT DEFAULT p_low_id;
    DECLARE v_high_id BIGINT DEFAULT p_high_id;
    DECLARE v_by_index BOOLEAN DEFAULT p_state IS NOT NULL AND p_task IS NULL;
    DECLARE v_matches BIGINT;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    CALL sqlq_allow_long_lists();
    -- The index by state is not in id order, and sorting all of it is slow. So first come the rows nearest to
    -- where the page starts, then those nearest to the first match.
    looks: LOOP
        IF v_by_index AND p_newest_first THEN
            SET v_low_id = GREATEST(p_low_id, v_high_id - 5000);
        ELSEIF v_by_index THEN
            SET v_high_id = v_low_id + LEAST(p_high_id - v_low_id, 5000);
        END IF;
        IF p_newest_first THEN
            SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
                SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
                WHERE id BETWEEN v_low_id AND v_high_id AND (p_state IS NULL OR state = p_state)
                  AND (v_queue IS NULL OR queue = v_queue) AND (v_task IS NULL OR task = v_task)
                ORDER BY id DESC LIMIT p_page_size) found;
        ELSE
            SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
                SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
                WHERE id BETWEEN v_low_id AND v_high_id AND (p_state IS NULL OR state = p_state)
                  AND (v_queue IS NULL OR queue = v_queue) AND (v_task IS NULL OR task = v_task)
                ORDER BY id LIMIT p_page_size) found;
        END IF;
        IF NOT v_by_index OR v_matches IS NOT NULL OR JSON_LENGTH(v_ids) = p_page_size THEN
            LEAVE looks;
        END IF;
        SELECT COUNT(*), MIN(id), MAX(id) INTO v_matches, v_low_id, v_high_id FROM sqlq_job_rows FORCE INDEX (to_serve)
        WHERE state = p_state AND (v_queue IS NULL OR queue = v_queue) AND id BETWEEN p_low_id AND p_high_id;
    END LOOP;
    IF v_by_index AND v_matches > 0 AND COALESCE(JSON_LENGTH(v_ids), 0) < p_page_size THEN
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
            SELECT id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = p_state AND (v_queue IS NULL OR queue = v_queue) AND id BETWEEN p_low_id AND p_high_id
            ORDER BY IF(p_newest_first, -id, id) LIMIT p_page_size) found;
    END IF;

    SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.state, j.priority, j.attempts,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    ORDER BY IF(p_newest_first, -j.id, j.id);
END;
