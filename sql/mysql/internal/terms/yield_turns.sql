-- sqlq_yield_turns(note_ids, INOUT busy): a job that is retried, or debounced again, goes last in its order, and may so come
-- to stand behind its own dependent. Where the first in line waits for a parent behind it, that one goes last in turn.
-- MySQL: it moves one job at each key, and the note which that leaves brings the next. busy is the list of the keys' locks
-- that others hold. It gains those at which such a job could not be locked.
-- Locks: the caller holds the 'turn' notes, and the other keys' locks. Tries those jobs.
DROP PROCEDURE IF EXISTS sqlq_yield_turns;
CREATE PROCEDURE sqlq_yield_turns(p_note_ids LONGTEXT CHARSET utf8mb4, INOUT p_busy LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_lock_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_found, v_locked INT;

    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']'), GROUP_CONCAT(CRC32(CONCAT('order:', j.order_key)) & 4095) INTO v_found, v_ids, v_lock_ids
    FROM (SELECT DISTINCT (SELECT job_id FROM sqlq_terms FORCE INDEX (in_order) WHERE order_key = n.line
                           ORDER BY order_key, place, place_offset LIMIT 1) AS head_id
          FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
          STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
          WHERE NOT FIND_IN_SET(CRC32(CONCAT('order:', n.line)) & 4095, p_busy)) noted
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = noted.head_id
    STRAIGHT_JOIN sqlq_terms parent FORCE INDEX (PRIMARY)
        ON parent.job_id = CAST(IF(LEFT(j.waits_on, 4) = 'job:', SUBSTRING(j.waits_on, 5), NULL) AS SIGNED)
    WHERE parent.order_key = j.order_key AND j.wait_kind = 'after';
    IF v_found > 0 THEN
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_locked, v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.wait_kind = 'after' AND LEFT(j.waits_on, 4) = 'job:' FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        CALL sqlq_leave_terms(v_ids);
        CALL sqlq_rejoin_terms(v_ids);
        IF v_locked < v_found THEN
            SET p_busy = CONCAT_WS(',', NULLIF(p_busy, ''), v_lock_ids);
        END IF;
    END IF;
END;
