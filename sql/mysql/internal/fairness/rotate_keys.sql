-- sqlq_rotate_keys(queue, priority, cursor, wanted, tasks, is_listed, OUT ids): one line's next ready jobs, taking one from
-- each fair key in turn, from the key after the cursor. Jobs with no key have the empty one. It may give fewer than wanted
-- while more remain.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_rotate_keys;
CREATE PROCEDURE sqlq_rotate_keys(
    p_queue VARBINARY(255), p_priority INT, p_cursor VARBINARY(512), p_wanted INT, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN,
    OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_key VARBINARY(512);
    DECLARE v_from VARBINARY(513) DEFAULT CONCAT(p_cursor, x'00');
    DECLARE v_id BIGINT;
    DECLARE v_keys, v_turn INT DEFAULT 0;
    DECLARE v_share INT;
    DECLARE v_has_wrapped BOOLEAN DEFAULT FALSE;
    DECLARE v_heads, v_laps LONGTEXT CHARSET utf8mb4;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_id = NULL;

    -- Each key has its own statement, since no query that both servers run is sure to skip from one key to the next.
    heads: WHILE v_keys < p_wanted DO
        SELECT fair_key, id INTO v_key, v_id FROM sqlq_job_rows FORCE INDEX (to_serve)
        WHERE state = 'ready' AND queue = p_queue AND priority = p_priority AND fair_key >= v_from
          AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', p_tasks))) ORDER BY fair_key, id LIMIT 1;
        IF v_has_wrapped AND (v_id IS NULL OR v_key > p_cursor) THEN
            LEAVE heads;
        ELSEIF v_id IS NULL THEN
            SET v_has_wrapped = TRUE, v_from = '';
        ELSE
            SET v_heads = CONCAT_WS(',', v_heads, v_id), v_keys = v_keys + 1, v_from = CONCAT(v_key, x'00');
        END IF;
    END WHILE;
    SET p_ids = CONCAT('[', COALESCE(v_heads, ''), ']'), v_share = p_wanted DIV GREATEST(v_keys, 1);

    IF v_keys > 0 AND v_share > 1 THEN  -- With few keys, each gives the same share, and they are read in laps.
        WHILE v_turn < v_keys DO
            SET v_turn = v_turn + 1, v_id = SUBSTRING_INDEX(SUBSTRING_INDEX(v_heads, ',', v_turn), ',', -1);
            SELECT fair_key INTO v_key FROM sqlq_job_rows WHERE id = v_id;
            SELECT CONCAT_WS(',', v_laps, GROUP_CONCAT('[', v_turn, ',', id, ']')) INTO v_laps FROM (
                SELECT id FROM sqlq_job_rows FORCE INDEX (to_serve)
                WHERE state = 'ready' AND queue = p_queue AND priority = p_priority AND fair_key = v_key AND id >= v_id
                  AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', p_tasks))) ORDER BY id LIMIT v_share) share;
            SET v_laps = NULLIF(v_laps, '');
        END WHILE;
        SELECT CONCAT('[', COALESCE(GROUP_CONCAT(id ORDER BY lap, turn), ''), ']') INTO p_ids FROM (
            SELECT id, turn, ROW_NUMBER() OVER (PARTITION BY turn ORDER BY id) AS lap
            FROM JSON_TABLE(CONCAT('[', v_laps, ']'), '$[*]' COLUMNS (turn INT PATH '$[0]', id BIGINT PATH '$[1]')) given) ranked;
    END IF;
END;
