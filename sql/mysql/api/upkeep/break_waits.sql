-- CALL sqlq_break_waits(after): looks at a page of the jobs that others watch, and ends the waits that would never
-- end: see sqlq_break_circle and sqlq_unblock_callbacks. Give null at first. Returns one row: broken, which is how many jobs
-- it changed, and next, which is the "after" of the next page, or null after the last.
-- MySQL: it raises the session's limit on recursion, at which MariaDB would silently stop following a long circle.
-- Locks: tries the jobs that it changes. Never waits.
DROP PROCEDURE IF EXISTS sqlq_break_waits;
CREATE PROCEDURE sqlq_break_waits(p_after LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_after VARBINARY(520) DEFAULT GREATEST(CAST(COALESCE(p_after, '') AS BINARY), 'job:');
    DECLARE v_next VARBINARY(520);
    DECLARE v_parents LONGTEXT CHARSET utf8mb4;
    DECLARE v_parent_id BIGINT;
    DECLARE v_page_size, v_index, v_broken INT DEFAULT 0;
    DECLARE v_own, v_is_batch, v_is_awaited, v_any_awaits_turn BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_allow_long_lists();
    CALL sqlq_size_limit('notes per round', v_page_size);
    SELECT IF(SUM(line.jobs) = v_page_size, MAX(line.waits_on), NULL), CONCAT('[', GROUP_CONCAT(IF(
               p.wait_kind IN ('members', 'order', 'debounce', 'join'), CONCAT('[', p.id, ',', p.wait_kind = 'members', ',', line.any_is_awaited, ']'), NULL) ORDER BY line.waits_on), ']')
    INTO v_next, v_parents FROM (
        SELECT waits_on, COUNT(*) AS jobs, MAX(is_awaited) AS any_is_awaited FROM (
            -- An older job that is watched has a look of its own. So a chain of parents that join their children is never followed.
            SELECT waits_on, (is_watched AND id >= CAST(SUBSTRING(waits_on, 5) AS SIGNED)) OR batch_id IS NOT NULL
                             OR COALESCE(order_key, debounce_key) IS NOT NULL AS is_awaited FROM sqlq_job_rows FORCE INDEX (to_promote)
            WHERE waits_on > v_after AND waits_on < 'job;' ORDER BY waits_on LIMIT v_page_size) page
        GROUP BY waits_on) line
    LEFT JOIN sqlq_job_rows p FORCE INDEX (PRIMARY) ON p.id = CAST(SUBSTRING(line.waits_on, 5) AS SIGNED);
    IF v_parents IS NOT NULL THEN
        SET SESSION /*M! max_recursive_iterations */ /*!80000 cte_max_recursion_depth */ = 4294967295;
        SELECT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_promote)
                       WHERE (waits_on LIKE 'order:%' OR waits_on = 'earlier job') AND wait_kind IN ('order', 'debounce')) INTO v_any_awaits_turn;
    END IF;

    WHILE v_index < JSON_LENGTH(v_parents) DO
        SET v_parent_id = JSON_EXTRACT(v_parents, CONCAT('$[', v_index, '][0]')), v_is_batch = JSON_EXTRACT(v_parents, CONCAT('$[', v_index, '][1]')),
            v_is_awaited = JSON_EXTRACT(v_parents, CONCAT('$[', v_index, '][2]')), v_index = v_index + 1;
        -- A circle goes on from a dependent that another job waits for, which a line that the page has cut may also have.
        IF v_is_awaited OR v_next = CONCAT('job:', v_parent_id) THEN
            CALL sqlq_break_circle(v_parent_id, v_broken);
        END IF;
        IF v_is_batch AND v_any_awaits_turn THEN
            CALL sqlq_unblock_callbacks(v_parent_id, v_broken);
        END IF;
    END WHILE;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_broken AS broken, CONVERT(v_next USING utf8mb4) AS next;
END;
