-- sqlq_pass_turns(note_ids, OUT granted): where no job has an order key's turn, the first in line gets it. That one goes on
-- to whatever else it waits for: its parents, its time or a worker.
-- MySQL: it follows 'turn' notes.
-- Locks: the caller holds the notes. Tries each key's lock, which is that of the gate 'order:KEY', and its first job.
DROP PROCEDURE IF EXISTS sqlq_pass_turns;
CREATE PROCEDURE sqlq_pass_turns(p_note_ids LONGTEXT CHARSET utf8mb4, OUT p_granted INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lock_ids, v_busy, v_heads, v_settled, v_passed, v_job_ids, v_debounced LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_edge BOOLEAN;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT CRC32(CONCAT('order:', n.line)) & 4095), ']'), EXISTS (SELECT 1 FROM sqlq_edges)
    INTO v_lock_ids, v_any_edge
    FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id;
    CALL sqlq_lock_gates(v_lock_ids, v_busy);
    IF v_any_edge THEN
        CALL sqlq_yield_turns(p_note_ids, v_busy);
        CALL sqlq_pass_failures(p_note_ids, v_busy);
    END IF;
    -- Oracle's MySQL would sort each key's whole line unless the key is in the ORDER BY too.
    SELECT CONCAT('[', GROUP_CONCAT(IF(t.place > 0, CONCAT('[', noted.id, ',', t.job_id, ',', t.place, ',', t.place_offset, ']'), NULL)), ']'),
           GROUP_CONCAT(IF(t.place > 0, NULL, noted.id))
    INTO v_heads, v_settled FROM (
        SELECT DISTINCT n.id, (SELECT job_id FROM sqlq_terms FORCE INDEX (in_order) WHERE order_key = n.line
                               ORDER BY order_key, place, place_offset LIMIT 1) AS head_id
        FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
        WHERE NOT FIND_IN_SET(CRC32(CONCAT('order:', n.line)) & 4095, v_busy)) noted
    LEFT JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = noted.head_id;

    SET p_granted = 0;
    IF v_heads IS NOT NULL THEN  -- A job that has moved since it was read may no longer be the first.
        SELECT COUNT(DISTINCT j.id), CONCAT('[', GROUP_CONCAT(DISTINCT j.id), ']'), GROUP_CONCAT(head.note_id),
               CONCAT('[', GROUP_CONCAT(IF(j.is_long AND j.wait_kind = 'debounce', j.id, NULL)), ']')
        INTO p_granted, v_job_ids, v_passed, v_debounced
        FROM JSON_TABLE(v_heads, '$[*]' COLUMNS (
            note_id BIGINT PATH '$[0]', id BIGINT PATH '$[1]', place BIGINT PATH '$[2]', place_offset INT PATH '$[3]')) head
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = head.id
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = j.id
        WHERE t.place = head.place AND t.place_offset = head.place_offset FOR UPDATE /*!80000 OF j, t */ SKIP LOCKED;
    END IF;
    IF p_granted > 0 THEN
        UPDATE JSON_TABLE(v_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id SET t.place = 0;
        CALL sqlq_unblock_jobs(v_job_ids, 'order');
    END IF;
    IF v_debounced IS NOT NULL THEN  -- A debounced job with steps is held until it has its turn.
        CALL sqlq_note_debounced(v_debounced);
    END IF;
    SET v_settled = CONCAT('[', CONCAT_WS(',', v_settled, v_passed), ']');
    CALL sqlq_delete_notes(v_settled);
    IF JSON_LENGTH(v_settled) < JSON_LENGTH(p_note_ids) THEN
        CALL sqlq_put_off_notes(p_note_ids, TRUE);
    END IF;
END;
