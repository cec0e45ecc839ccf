-- sqlq_forget_steps(job_ids): deletes the steps, checkpoints, progress and signals of jobs that go or start afresh.
-- MySQL: a signal that is not committed yet, or is for a job that has just become an alias, has a note, which sees to it
-- later. It also clears the jobs' is_long. The file also has sqlq_drop_signals, for callers that delete only signals.
-- Locks: the caller holds the jobs, if they are still there.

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

DROP PROCEDURE IF EXISTS sqlq_forget_steps;
CREATE PROCEDURE sqlq_forget_steps(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_keys LONGTEXT CHARSET utf8mb4;
    DECLARE v_left, v_deleted BIGINT DEFAULT 1;

    CALL sqlq_allow_long_lists();
    SELECT SUM(l.steps) INTO v_left FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id FOR UPDATE /*!80000 OF l */;
    DELETE l FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id;
    -- In an application's transaction a range would lock the gaps beside it against other jobs' steps, so each goes by its key.
    WHILE v_left > 0 AND v_deleted > 0 DO
        SELECT CONCAT('[', GROUP_CONCAT('[', job_id, ',"', HEX(name), '"]'), ']') INTO v_keys FROM (
            SELECT s.job_id, s.name FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id LIMIT 10000) page;
        DELETE s FROM JSON_TABLE(v_keys, '$[*]' COLUMNS (id BIGINT PATH '$[0]', name VARCHAR(510) CHARSET ascii PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id AND s.name = UNHEX(given.name);
        SET v_deleted = ROW_COUNT(), v_left = v_left - v_deleted;
    END WHILE;
    IF v_left > 0 THEN  -- The caller's snapshot is older than these.
        DELETE s FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id;
    END IF;
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.is_long = FALSE, j.needs_workflows = FALSE;
    CALL sqlq_drop_signals(p_job_ids);
END;
