-- sqlq_refuse_cycle(batch_id, parent_ids): refuses a member whose parents could not end before its batch does.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_refuse_cycle;
CREATE PROCEDURE sqlq_refuse_cycle(p_batch_id BIGINT, p_parent_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_parents, v_waiting LONGTEXT CHARSET utf8mb4;
    DECLARE v_left, v_count INT;
    DECLARE v_is_parent BOOLEAN;

    SELECT GROUP_CONCAT(id) INTO v_parents FROM JSON_TABLE(p_parent_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    WHILE p_batch_id IS NOT NULL DO
        IF FIND_IN_SET(p_batch_id, v_parents) THEN
            CALL sqlq_refuse('a job can''t wait "after" its own batch, or one that encloses it');
        END IF;
        SET v_waiting = CONCAT_WS(',', v_waiting, p_batch_id);
        SELECT MAX(outer_id) INTO p_batch_id FROM sqlq_batch_locks WHERE id = p_batch_id;
    END WHILE;

    -- Each pass finds the dependents of the jobs that the last one found, and the batches that those are in.
    CALL sqlq_size_limit('jobs searched for a cycle', v_left);
    WHILE v_waiting IS NOT NULL AND v_left > 0 DO
        SELECT COUNT(*), GROUP_CONCAT(DISTINCT id), MAX(FIND_IN_SET(id, v_parents) > 0) INTO v_count, v_waiting, v_is_parent FROM (
            (SELECT j.id FROM JSON_TABLE(CONCAT('[', v_waiting, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
             STRAIGHT_JOIN sqlq_edges e FORCE INDEX (by_parent) ON e.parent_id = given.id
             STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = e.job_id
             WHERE j.awaited_parents IS NOT NULL AND j.state <> 'finished' LIMIT v_left)
            UNION ALL
            SELECT b.id FROM JSON_TABLE(CONCAT('[', v_waiting, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            STRAIGHT_JOIN sqlq_job_rows b FORCE INDEX (PRIMARY) ON b.id = j.batch_id) found;
        IF v_is_parent THEN
            CALL sqlq_refuse('a job can''t wait "after" a job that waits for its batch');
        END IF;
        SET v_left = v_left - v_count;
    END WHILE;
END;
