-- sqlq_promote_waiters(gates, flood, OUT promoted): makes ready as many waiters as a gate has free places, by
-- priority, in every queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- With more than 8 such queues, only those that a worker would come to first take part. Where waiters have several fair
-- keys, the keys take turns. Given flood, a gate with any free place lets up to 10,000 waiters of each queue go.
-- MySQL: gates is a list of names in hex. promoted leaves out those that took turns, which a flood's never do.
-- Locks: the caller holds the gates. Tries the waiters.

-- sqlq_rank_lines(INOUT heads): ranks the first waiters of a gate's queues by priority and id, for each pattern that a
-- worker has, and gives each its best rank. Those that no worker would claim are ranked among themselves.
-- heads is a list of ids, and becomes one of [id, rank].
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_rank_lines;
CREATE PROCEDURE sqlq_rank_lines(INOUT p_heads LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_allow_long_lists();
    SELECT GROUP_CONCAT('[', id, ',', best_rank, ']') INTO p_heads FROM (
        SELECT id, MIN(place) AS best_rank FROM (
            SELECT j.id, ROW_NUMBER() OVER (PARTITION BY j.waits_on, s.first_name, s.last_name, s.min_priority, s.max_priority
                                            ORDER BY j.priority, j.id) AS place
            FROM JSON_TABLE(CONCAT('[', p_heads, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            LEFT JOIN sqlq_pauses paused ON paused.queue = j.queue
            LEFT JOIN (SELECT DISTINCT first_name, last_name, min_priority, max_priority FROM sqlq_serves) s
                ON j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority AND paused.queue IS NULL) ranked
        GROUP BY id) best;
END;

DROP PROCEDURE IF EXISTS sqlq_promote_waiters;
CREATE PROCEDURE sqlq_promote_waiters(p_gates LONGBLOB, p_flood BOOLEAN, OUT p_promoted INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_gate VARBINARY(520);
    DECLARE v_queue VARBINARY(255);
    DECLARE v_fair_key VARBINARY(512);
    DECLARE v_id, v_free, v_wanted, v_count, v_share, v_priority, v_lines BIGINT;
    DECLARE v_heads, v_line, v_chosen, v_locked LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_lacks_keys, v_is_fair, v_takes_turns BOOLEAN;
    -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
    DECLARE c_lines CURSOR FOR
        SELECT g.id, MAX(g.waits_on), MAX(g.queue), MAX(g.priority), MIN(IF(g.gate = g.waits_on, g.capacity, 2147483647) - COALESCE(given.place - 1, 0) - (
                   SELECT COALESCE(SUM(s.places), 0) FROM sqlq_slots s FORCE INDEX (to_count)
                   WHERE s.gate = g.waits_on AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > v_now))) AS free
        FROM JSON_TABLE(CONCAT('[', v_heads, ']'), '$[*]' COLUMNS (id BIGINT PATH '$[0]', place INT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id GROUP BY g.id HAVING free > 0;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_id = NULL;

    -- A line is a gate's waiters in one queue. MariaDB has no lateral join, so each line is searched by itself.
    SET p_promoted = 0, v_count = 0;
    WHILE p_gates <> '' DO
        SET v_gate = UNHEX(SUBSTRING_INDEX(p_gates, ',', 1)), p_gates = SUBSTRING(p_gates, 2 * LENGTH(v_gate) + 2),
            v_queue = '', v_count = v_count + 1, v_line = NULL, v_lines = 0;
        REPEAT
            SELECT queue, id INTO v_queue, v_id FROM sqlq_job_rows FORCE INDEX (to_promote)
            WHERE waits_on = v_gate AND queue > v_queue
              /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
            ORDER BY queue, priority, fair_key, id LIMIT 1;
            SET v_line = NULLIF(CONCAT_WS(',', v_line, v_id), ''), v_lines = v_lines + (v_id IS NOT NULL);
        UNTIL v_id IS NULL END REPEAT;
        IF v_lines > 8 AND NOT p_flood THEN
            CALL sqlq_rank_lines(v_line);
        ELSE
            SET v_line = CONCAT('[', REPLACE(v_line, ',', '],['), ']');
        END IF;
        SET v_heads = NULLIF(CONCAT_WS(',', v_heads, v_line), '');
    END WHILE;
    SELECT IF(p_flood, 10000, 2 + 1000 DIV GREATEST(v_count, 1)), MAX(is_used) AND NOT p_flood INTO v_share, v_is_fair FROM sqlq_fairness;

    OPEN c_lines;
    FETCH c_lines INTO v_id, v_gate, v_queue, v_priority, v_free;
    WHILE v_id IS NOT NULL DO
        SET v_wanted = IF(p_flood, v_share, LEAST(v_free, v_share)), v_line = v_id, v_count = 1, v_takes_turns = FALSE;
        IF v_is_fair THEN
            SELECT MAX(fair_key) INTO v_fair_key FROM sqlq_job_rows WHERE id = v_id;
            SELECT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_promote)
                           WHERE waits_on = v_gate AND queue = v_queue AND priority = v_priority AND fair_key > v_fair_key
                           /*!80000 AND LENGTH(task) > 0 */) INTO v_takes_turns;
        END IF;
        IF v_takes_turns THEN
            CALL sqlq_promote_in_turns(v_gate, v_queue, v_priority, v_free, v_share);
            SET v_line = NULL, v_count = 0;
        ELSEIF v_wanted > 1 THEN
            SELECT COUNT(*), GROUP_CONCAT(id) INTO v_count, v_line FROM (
                SELECT id FROM sqlq_job_rows FORCE INDEX (to_promote)
                WHERE waits_on = v_gate AND queue = v_queue ORDER BY priority, fair_key, id LIMIT v_wanted) best;
        END IF;
        SET v_chosen = NULLIF(CONCAT_WS(',', v_chosen, v_line), '');  -- A cancel may have emptied the line by now.
        IF v_count = v_share AND v_free > v_share THEN
            INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
        END IF;
        FETCH c_lines INTO v_id, v_gate, v_queue, v_priority, v_free;
    END WHILE;
    CLOSE c_lines;

    IF v_chosen IS NOT NULL THEN
        -- MariaDB keeps its lock on the last row read even if that is rejected, so the list ends with an id that no job has.
        SET v_chosen = CONCAT('[', v_chosen, ',0]');
        SELECT COUNT(*), COALESCE(GROUP_CONCAT(j.id), ''),
               MAX((SELECT t.key_rule IS NOT NULL AND NOT t.key_rule <=> j.key_rule FROM sqlq_tasks t WHERE t.name = j.task))
        INTO p_promoted, v_locked, v_any_lacks_keys FROM JSON_TABLE(v_chosen, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.wait_kind IN ('limit', 'rate') FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        -- A gate promotes again if a waiter was locked, or may go elsewhere for its new keys.
        IF v_any_lacks_keys OR p_promoted < JSON_LENGTH(v_chosen) - 1 THEN
            INSERT INTO sqlq_slots (gate, expires_at)
            SELECT DISTINCT r.waits_on, '1970-01-01' FROM JSON_TABLE(v_chosen, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rules r ON r.id = given.id
            WHERE r.wait_kind IN ('limit', 'rate') AND (r.lacks_keys OR NOT FIND_IN_SET(r.id, v_locked));
        END IF;
        UPDATE JSON_TABLE(CONCAT('[', v_locked, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'ready', j.wait_kind = NULL, j.waits_on = NULL;
    END IF;
END;
