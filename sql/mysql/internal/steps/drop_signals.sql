-- sqlq_drop_signals(job_ids): deletes the signals for these jobs. Those for an alias are left for their notes to move.
-- Locks: the signals, by primary key only, since a range would wait for senders that have not committed.
DROP PROCEDURE IF EXISTS sqlq_drop_signals;
CREATE PROCEDURE sqlq_drop_signals(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_found INT;

    REPEAT  -- All the ids might not fit in one value.
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id), ']') INTO v_found, v_ids FROM (
            SELECT s.id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_signals s FORCE INDEX (by_job) ON s.job_id = given.id
            WHERE (SELECT TRUE FROM sqlq_aliases a WHERE a.id = given.id) IS NULL LIMIT 20000) page;
        IF v_found > 0 THEN
            DELETE s FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_signals s FORCE INDEX (PRIMARY) ON s.id = given.id;
            SET v_found = ROW_COUNT();
        END IF;
    UNTIL v_found < 20000 END REPEAT;
END;
