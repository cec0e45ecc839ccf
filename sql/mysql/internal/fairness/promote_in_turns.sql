-- sqlq_promote_in_turns(gate, queue, priority, free, share): makes ready up to so many of a gate's
-- waiters of one queue, from that priority on. Within a priority it takes one from each fair key in turn. The gate keeps
-- cursors of its own, since a worker's are also moved by other jobs. The gate promotes again if these were too few, or if one
-- may go elsewhere.
-- MySQL: the cursors are in the row of the gate's lock.
-- Locks: the caller holds the gate. Tries the waiters.
DROP PROCEDURE IF EXISTS sqlq_promote_in_turns;
CREATE PROCEDURE sqlq_promote_in_turns(p_gate VARBINARY(520), p_queue VARBINARY(255), p_priority INT, p_free BIGINT, p_share INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_path, v_cursors LONGTEXT CHARSET utf8mb4;
    DECLARE v_cursor VARBINARY(512);
    DECLARE v_id, v_next_priority BIGINT;
    DECLARE v_promoted, v_most_bytes INT DEFAULT 0;
    DECLARE v_lacks_keys, v_any_lacks_keys BOOLEAN DEFAULT FALSE;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_id = NULL;

    CALL sqlq_size_limit('cursors bytes', v_most_bytes);
    SELECT IF(LENGTH(cursors) < v_most_bytes, cursors, '{}') INTO v_cursors FROM sqlq_gate_locks WHERE id = CRC32(p_gate) & 4095;
    priorities: LOOP
        SET v_path = CONCAT('$."p', p_priority, ':', HEX(p_queue), ':', HEX(p_gate), '"'), v_next_priority = p_priority;
        SET v_cursor = COALESCE(UNHEX(JSON_UNQUOTE(JSON_EXTRACT(v_cursors, v_path))), '');
        turns: WHILE v_promoted < LEAST(p_free, p_share) DO
            SELECT id INTO v_id FROM sqlq_job_rows FORCE INDEX (to_promote)
            WHERE waits_on = p_gate AND queue = p_queue AND priority = p_priority AND fair_key > v_cursor
              /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
            ORDER BY fair_key, id LIMIT 1;
            IF v_id IS NULL THEN
                SELECT id INTO v_id FROM sqlq_job_rows FORCE INDEX (to_promote)
                WHERE waits_on = p_gate AND queue = p_queue AND priority = p_priority AND fair_key >= '' /*!80000 AND LENGTH(task) > 0 */
                ORDER BY fair_key, id LIMIT 1;
            END IF;
            SELECT fair_key, (SELECT t.key_rule IS NOT NULL AND NOT t.key_rule <=> j.key_rule FROM sqlq_tasks t WHERE t.name = j.task)
            INTO v_cursor, v_lacks_keys FROM sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE id = v_id AND waits_on = p_gate FOR UPDATE SKIP LOCKED;
            IF v_id IS NULL THEN
                LEAVE turns;
            END IF;
            UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id = v_id;
            SET v_promoted = v_promoted + 1, v_any_lacks_keys = v_any_lacks_keys OR v_lacks_keys;
        END WHILE;
        SET v_cursors = JSON_SET(v_cursors, v_path, HEX(v_cursor));
        IF v_id IS NULL THEN
            SELECT priority INTO v_next_priority FROM sqlq_job_rows FORCE INDEX (to_promote)
            WHERE waits_on = p_gate AND queue = p_queue AND priority >= p_priority /*!80000 AND LENGTH(task) > 0 */
            ORDER BY priority, fair_key, id LIMIT 1;
        END IF;
        IF v_next_priority = p_priority THEN  -- It has enough, or there are no more waiters, or one is locked.
            LEAVE priorities;
        END IF;
        SET p_priority = v_next_priority;
    END LOOP;
    UPDATE sqlq_gate_locks SET cursors = v_cursors WHERE id = CRC32(p_gate) & 4095;
    IF v_promoted < p_free OR v_any_lacks_keys THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, '1970-01-01');
    END IF;
END;
