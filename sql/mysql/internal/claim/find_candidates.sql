-- sqlq_find_candidates(first_name, last_name, max_priority, INOUT after_priority, INOUT after_id, tasks, is_listed, wanted,
-- OUT ids, OUT more_may_follow): the ids of the next ready jobs, by priority and id, across the unpaused queues in a range
-- of names. It reads past the jobs that sqlq_task_filter leaves out.
-- Where a queue has fair keys, it only shows how many jobs to take from there, and sqlq_rotate_candidates chooses them.
-- Beside other queues, those of its best priority all count as being as old as sqlq_oldest_ready says.
-- MySQL: ids is a JSON array, and the two `after` values move to its last job. It may give fewer than wanted, but null only
-- when none is left.
-- Locks: none.

-- Gives one queue's next ready jobs after (priority, id), as a list of [priority, id], and moves that position to the last.
DROP PROCEDURE IF EXISTS sqlq_read_ready;
CREATE PROCEDURE sqlq_read_ready(
    p_queue VARBINARY(255), p_max_priority INT, INOUT p_priority INT, INOUT p_id BIGINT,
    p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, p_wanted INT,
    OUT p_count INT, OUT p_jobs LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    -- The usual case has its own statement, which MariaDB answers from the index alone. Oracle's MySQL would then scan the
    -- whole index whenever dead entries inflate its estimate, so it is also given a column that the index lacks.
    IF p_tasks IS NULL THEN
        SELECT COUNT(*), GROUP_CONCAT('[', priority, ',', id, ']' ORDER BY priority, id), MAX(priority)
        INTO p_count, p_jobs, p_priority FROM (
            SELECT priority, id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = p_queue AND priority <= p_max_priority
              AND (priority > p_priority OR (priority = p_priority AND (fair_key > '' OR (fair_key = '' AND id > p_id))))
              /*!80000 AND LENGTH(task) > 0 */
            ORDER BY priority, fair_key, id LIMIT p_wanted) next_jobs;
    ELSE
        SELECT COUNT(*), GROUP_CONCAT('[', priority, ',', id, ']' ORDER BY priority, id), MAX(priority)
        INTO p_count, p_jobs, p_priority FROM (
            SELECT priority, id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = p_queue AND priority <= p_max_priority
              AND (priority > p_priority OR (priority = p_priority AND (fair_key > '' OR (fair_key = '' AND id > p_id))))
              AND (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', p_tasks))
            ORDER BY priority, fair_key, id LIMIT p_wanted) next_jobs;
    END IF;
    SET p_id = TRIM(TRAILING ']' FROM SUBSTRING_INDEX(p_jobs, ',', -1));
END;

DROP PROCEDURE IF EXISTS sqlq_find_candidates;
CREATE PROCEDURE sqlq_find_candidates(
    p_first_name VARBINARY(256), p_last_name VARBINARY(256), p_max_priority INT, INOUT p_after_priority INT,
    INOUT p_after_id BIGINT, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN,
    p_wanted INT, OUT p_ids LONGTEXT CHARSET utf8mb4, OUT p_more_may_follow BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_queue, v_best_queue VARBINARY(255);
    DECLARE v_skipped, v_best_only, v_is_fair BOOLEAN DEFAULT FALSE;
    DECLARE v_from VARBINARY(256) DEFAULT p_first_name;
    DECLARE v_priority, v_share, v_count, v_best_priority, v_certain_priority, v_head_priority INT;
    DECLARE v_id, v_best_id, v_certain_id, v_oldest_id BIGINT;
    DECLARE v_rank, v_open_queues INT DEFAULT 0;
    DECLARE v_heads, v_part, v_taken LONGTEXT CHARSET utf8mb4;
    DECLARE c_heads CURSOR FOR
        SELECT UNHEX(head.queue), head.priority, head.id, NULLIF(head.oldest_id, 0)
        FROM JSON_TABLE(CONCAT('[', v_heads, ']'), '$[*]' COLUMNS (
            priority INT PATH '$[0]', id BIGINT PATH '$[1]', queue VARCHAR(510) CHARSET ascii PATH '$[2]', oldest_id BIGINT PATH '$[3]')) head
        ORDER BY head.priority, IF(head.oldest_id, head.oldest_id, head.id) LIMIT p_wanted;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SET p_ids = NULL, p_more_may_follow = TRUE;
    queues: WHILE v_from <= p_last_name DO
        SET v_queue = NULL;
        SELECT queue, priority, id INTO v_queue, v_priority, v_id FROM sqlq_job_rows FORCE INDEX (to_serve)
        WHERE state = 'ready' AND queue >= v_from AND queue <= p_last_name
          /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
        ORDER BY queue, priority, fair_key, id LIMIT 1;
        SET v_from = CONCAT(v_queue, x'00');
        IF v_queue IS NULL OR (v_best_only AND (v_priority, IF(v_is_fair, 0, v_id)) > (v_best_priority, v_best_id)) THEN
            ITERATE queues;
        END IF;
        SELECT COUNT(*) INTO v_skipped FROM sqlq_pauses WHERE queue = v_queue;
        IF NOT v_skipped AND (p_tasks IS NOT NULL OR (v_priority, v_id) <= (p_after_priority, p_after_id)) THEN
            SET v_priority = p_after_priority, v_id = p_after_id;
            CALL sqlq_read_ready(v_queue, p_max_priority, v_priority, v_id, p_tasks, p_is_listed, 1, v_count, v_part);
            SET v_skipped = v_count = 0;
        END IF;
        IF NOT v_skipped AND v_priority <= p_max_priority THEN
            IF v_is_fair THEN
                CALL sqlq_oldest_ready(v_queue, v_priority, p_tasks, p_is_listed, v_oldest_id);
            ELSEIF v_open_queues = 1 THEN  -- A queue's age matters only beside another, so only now does it start again for that.
                SELECT is_used INTO v_is_fair FROM sqlq_fairness WHERE id = 1;
                IF v_is_fair THEN
                    SET v_from = v_best_queue, v_open_queues = 0, v_heads = NULL, v_best_priority = NULL, v_best_id = NULL;
                    ITERATE queues;
                END IF;
            END IF;
            IF ((v_priority, COALESCE(v_oldest_id, v_id)) > (v_best_priority, v_best_id)) IS NOT TRUE THEN
                SET v_best_queue = v_queue, v_best_priority = v_priority, v_best_id = COALESCE(v_oldest_id, v_id);
            END IF;
            SET v_open_queues = v_open_queues + 1, v_best_only = v_open_queues > 8 AND p_after_id = 0,
                v_heads = CONCAT_WS(',', v_heads, CONCAT('[', v_priority, ',', v_id, ',"', HEX(v_queue), '",', COALESCE(v_oldest_id, 0), ']'));
        END IF;
    END WHILE;

    IF v_open_queues = 1 THEN  -- One queue needs no merging.
        SET p_after_priority = v_best_priority, p_after_id = v_best_id - 1;
        CALL sqlq_read_ready(v_best_queue, p_max_priority, p_after_priority, p_after_id, p_tasks, p_is_listed,
                             p_wanted, v_count, v_part);
        SET p_ids = JSON_EXTRACT(CONCAT('[', v_part, ']'), '$[*][1]'), p_more_may_follow = v_count = p_wanted;
    ELSEIF v_best_only THEN
        -- With many queues, reading the ids after the best job's costs less than a merge. Only a first round may do so.
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']'), v_best_priority, COALESCE(MAX(id), 0)
        INTO p_ids, p_after_priority, p_after_id FROM (
            SELECT id FROM sqlq_job_rows j FORCE INDEX (PRIMARY)
            WHERE id BETWEEN v_best_id AND v_best_id + 2 * p_wanted AND state = 'ready' AND priority = v_best_priority
              AND queue BETWEEN p_first_name AND p_last_name AND NOT EXISTS (SELECT 1 FROM sqlq_pauses p WHERE p.queue = j.queue)
              AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', p_tasks)))
            ORDER BY id LIMIT p_wanted) run;
    ELSEIF v_open_queues > 1 THEN
        OPEN c_heads;
        heads: LOOP
            SET v_id = NULL, v_rank = v_rank + 1;
            FETCH c_heads INTO v_queue, v_priority, v_id, v_oldest_id;
            IF v_id IS NULL OR (v_priority, COALESCE(v_oldest_id, v_id)) > (v_certain_priority, v_certain_id) THEN
                LEAVE heads;
            END IF;
            -- Reading all that is wanted from every queue would multiply the cost, so the n-th best queue gives 1/n of it.
            SET v_share = LEAST(p_wanted, p_wanted DIV v_rank + 1), v_id = v_id - 1, v_head_priority = v_priority;
            CALL sqlq_read_ready(v_queue, p_max_priority, v_priority, v_id, p_tasks, p_is_listed,
                                 v_share, v_count, v_part);
            IF v_oldest_id IS NOT NULL THEN  -- Its jobs of that priority become [priority, age, id].
                SET v_part = REPLACE(v_part, CONCAT('[', v_head_priority, ','), CONCAT('[', v_head_priority, ',', v_oldest_id, ',')),
                    v_id = IF(v_priority = v_head_priority, v_oldest_id, v_id);
            END IF;
            IF v_count > 0 THEN
                SET v_taken = CONCAT_WS(',', v_taken, v_part);
            END IF;
            -- The order is known only up to the first job that ends a queue's share, as more of that queue may follow it.
            IF v_count = v_share AND ((v_priority, v_id) > (v_certain_priority, v_certain_id)) IS NOT TRUE THEN
                SET v_certain_priority = v_priority, v_certain_id = v_id;
            END IF;
        END LOOP;
        CLOSE c_heads;
    END IF;

    IF v_taken IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY priority, age, id), ']'), MAX(priority) INTO p_ids, p_after_priority
        FROM (
            SELECT priority, age, COALESCE(own_id, age) AS id
            FROM JSON_TABLE(CONCAT('[', v_taken, ']'), '$[*]' COLUMNS (priority INT PATH '$[0]', age BIGINT PATH '$[1]', own_id BIGINT PATH '$[2]')) taken
            WHERE ((priority, age) > (v_certain_priority, v_certain_id)) IS NOT TRUE
            ORDER BY priority, age, own_id LIMIT p_wanted) best;
        SET p_after_id = JSON_EXTRACT(p_ids, CONCAT('$[', JSON_LENGTH(p_ids) - 1, ']'));
    ELSEIF p_ids IS NULL AND v_open_queues > 1 THEN
        -- Other workers have just claimed the best jobs, but more may be left.
        SET p_ids = '[]';
    END IF;
END;
