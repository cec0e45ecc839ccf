-- CALL sqlq_offer_places(after): looks at a page of the gates that have waiters. One with a free place may have promoted a job
-- that no worker takes, because its lane is full or its queue has been paused since. So it is asked to promote again, and
-- if its first 10,000 waiters have several tasks, some of each become ready now. Give null at first. Returns one
-- row: offered, which is how many those were, and next, which is the "after" of the next page, or null after the last.
-- Locks: tries the waiters. It needs no gate, since a claim sends any surplus back to wait.
DROP PROCEDURE IF EXISTS sqlq_offer_places;
CREATE PROCEDURE sqlq_offer_places(p_after LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_gate VARBINARY(520) DEFAULT COALESCE(p_after, '');
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_head_id BIGINT;
    DECLARE v_read, v_offered INT DEFAULT 0;
    DECLARE v_own, v_is_full BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    gates: WHILE v_read < 10000 DO
        CALL sqlq_next_waited_gate(v_gate);
        IF v_gate IS NULL THEN
            LEAVE gates;
        END IF;
        SET v_read = v_read + 50;  -- A gate costs as much as fifty waiters.
        SELECT id INTO v_head_id FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = v_gate AND queue >= ''
          /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
        ORDER BY queue, priority, fair_key, id LIMIT 1;
        SELECT MAX(capacity) <= (SELECT COALESCE(SUM(s.places), 0) FROM sqlq_slots s FORCE INDEX (to_count)
                                 WHERE s.gate = v_gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > v_now))
        INTO v_is_full FROM sqlq_job_gates WHERE id = v_head_id AND gate = v_gate;
        IF v_is_full THEN
            ITERATE gates;
        END IF;
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (v_gate, '1970-01-01');
        SELECT v_read + COUNT(*), IF(MIN(task) < MAX(task), CONCAT('[', GROUP_CONCAT(IF(place <= 100, id, NULL)), ']'), NULL) INTO v_read, v_ids FROM (
            SELECT id, task, ROW_NUMBER() OVER (PARTITION BY task ORDER BY priority, id) AS place FROM (
                SELECT id, task, priority FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = v_gate
                ORDER BY queue, priority, fair_key, id LIMIT 10000) waiters) numbered;
        IF v_ids IS NOT NULL THEN
            SELECT v_offered + COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_offered, v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.waits_on = v_gate FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
            UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.state = 'ready', j.wait_kind = NULL, j.waits_on = NULL;
        END IF;
    END WHILE;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_offered AS offered, CONVERT(v_gate USING utf8mb4) AS next;
END;
