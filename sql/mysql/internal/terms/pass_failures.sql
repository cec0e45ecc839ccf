-- sqlq_pass_failures(note_ids, INOUT busy): lets a handler pass the failure that holds its order. A handler is a job in that line
-- which its parents have let run, and which came after the failed job or a batch that encloses it. It gets the turn. The
-- failed job returns to the position of its enqueue, and so holds the order again afterwards.
-- MySQL: busy is as for sqlq_yield_turns, and gains the keys at which it could not lock both jobs.
-- Locks: the caller holds the 'turn' notes, and the other keys' locks. Tries those jobs.
DROP PROCEDURE IF EXISTS sqlq_pass_failures;
CREATE PROCEDURE sqlq_pass_failures(p_note_ids LONGTEXT CHARSET utf8mb4, INOUT p_busy LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_failed_ids, v_parent_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_key VARBINARY(512);
    DECLARE v_failed_id, v_batch_id, v_handler_id BIGINT;
    DECLARE v_index, v_locked INT DEFAULT 0;

    SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_failed_ids
    FROM (SELECT DISTINCT (SELECT job_id FROM sqlq_terms FORCE INDEX (in_order) WHERE order_key = n.line
                           ORDER BY order_key, place, place_offset LIMIT 1) AS head_id
          FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
          STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
          WHERE NOT FIND_IN_SET(CRC32(CONCAT('order:', n.line)) & 4095, p_busy)) noted
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = noted.head_id WHERE j.state = 'failed';

    WHILE v_index < JSON_LENGTH(v_failed_ids) DO
        SET v_failed_id = JSON_EXTRACT(v_failed_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        SELECT MAX(j.order_key), MAX(j.batch_id), CONCAT_WS(',', v_failed_id, GROUP_CONCAT(a.id)) INTO v_key, v_batch_id, v_parent_ids
        FROM sqlq_job_rows j LEFT JOIN sqlq_aliases a FORCE INDEX (by_job) ON a.job_id = j.id WHERE j.id = v_failed_id;
        WHILE v_batch_id IS NOT NULL DO
            SET v_parent_ids = CONCAT(v_parent_ids, ',', v_batch_id);
            SELECT MAX(batch_id) INTO v_batch_id FROM sqlq_job_rows WHERE id = v_batch_id;
        END WHILE;
        SELECT MIN(j.id) INTO v_handler_id FROM JSON_TABLE(CONCAT('[', v_parent_ids, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_edges e FORCE INDEX (by_parent) ON e.parent_id = given.id
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = e.job_id WHERE j.wait_kind = 'order' AND j.order_key = v_key;

        IF v_handler_id IS NOT NULL THEN
            SELECT COUNT(IF(IF(j.id = v_failed_id, j.state = 'failed', j.wait_kind = 'order'), 1, NULL)) INTO v_locked
            FROM JSON_TABLE(JSON_ARRAY(v_failed_id, v_handler_id), '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
            IF v_locked = 2 THEN
                UPDATE sqlq_terms SET place = job_id, place_offset = 0 WHERE job_id = v_failed_id;
                UPDATE sqlq_terms SET place = 0, place_offset = 0 WHERE job_id = v_handler_id;
                UPDATE sqlq_job_rows SET awaits_turn = TRUE WHERE id = v_failed_id;
                CALL sqlq_unblock_jobs(JSON_ARRAY(v_handler_id), 'order');
            ELSE
                SET p_busy = CONCAT_WS(',', NULLIF(p_busy, ''), CRC32(CONCAT('order:', v_key)) & 4095);
            END IF;
        END IF;
    END WHILE;
END;
