-- sqlq_check_ties(task, jobs, options, OUT batch_id, OUT parent_ids, OUT wait_kind): refuses a batch, a member or a
-- dependent that can't be added.
-- MySQL: parent_ids is a JSON array, or null if there is nothing to wait for. Call it inside sqlq_begin.
-- Locks: shares the batch's row in sqlq_batch_locks, which workers only try.

-- sqlq_refuse_cycle(batch_id, parent_ids): refuses a member whose parents could not end before its batch does.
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

DROP PROCEDURE IF EXISTS sqlq_check_ties;
CREATE PROCEDURE sqlq_check_ties(
    p_task VARBINARY(255), p_jobs LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, OUT p_batch_id BIGINT,
    OUT p_parent_ids LONGTEXT CHARSET utf8mb4, OUT p_wait_kind VARCHAR(20) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    DECLARE v_batch_id BIGINT DEFAULT JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.batch'));
    DECLARE v_has_unique_keys, v_may_be_discarded, v_is_open BOOLEAN;

    SELECT COUNT(COALESCE(unique_key, unique_argument)), MAX(limit_discards) INTO v_has_unique_keys, v_may_be_discarded
    FROM sqlq_tasks WHERE name = p_task;
    IF p_jobs IS NOT NULL AND NOT v_has_unique_keys THEN
        SELECT COUNT(unique_key) > 0 INTO v_has_unique_keys
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (unique_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) own;
    END IF;
    IF v_has_unique_keys OR JSON_CONTAINS_PATH(p_options, 'one', '$.unique_key') THEN
        CALL sqlq_refuse('a batch, or a job with option "batch" or "after", can''t have a "unique_key"');
    ELSEIF v_may_be_discarded THEN
        CALL sqlq_refuse('a job that its limit may discard can''t have "batch" or "after"');
    ELSEIF p_task = 'pysqlq.batch' AND JSON_CONTAINS_PATH(p_options, 'one', '$.after', '$.wait', '$.run_at') THEN
        CALL sqlq_refuse('a batch waits only for its members: give "after", "wait" or "run_at" to them');
    END IF;
    SET p_batch_id = v_batch_id, p_parent_ids = REPLACE(JSON_EXTRACT(p_options, '$.after'), '"', '');
    IF LEFT(p_parent_ids, 1) <> '[' THEN
        SET p_parent_ids = CONCAT('[', p_parent_ids, ']');
    -- With no parents none can fail, so such a job is still blocked, to be skipped.
    ELSEIF JSON_LENGTH(p_parent_ids) = 0 AND NOT JSON_UNQUOTE(JSON_EXTRACT(p_options, '$.when')) <=> 'failed' THEN
        SET p_parent_ids = NULL;
    END IF;
    SET p_wait_kind = CASE WHEN p_task = 'pysqlq.batch' THEN 'members' WHEN p_parent_ids IS NOT NULL THEN 'after' END;

    IF v_batch_id IS NOT NULL THEN
        CALL sqlq_require_writer();
        -- It is read plainly first, since at REPEATABLE READ locking a missing row would lock the gap where new batches go.
        SELECT MAX(is_open) INTO v_is_open FROM sqlq_batch_locks WHERE id = v_batch_id;
        IF v_is_open IS NOT NULL THEN
            /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
            SELECT MAX(is_open) INTO v_is_open FROM sqlq_batch_locks WHERE id = v_batch_id LOCK IN SHARE MODE;
        END IF;
        IF v_is_open IS NULL THEN
            CALL sqlq_refuse('option "batch" names no batch that is kept and that this transaction can see');
        ELSEIF NOT v_is_open THEN
            CALL sqlq_refuse('the batch has ended, so no job can join it');
        END IF;
    END IF;
    IF v_batch_id IS NOT NULL AND p_parent_ids IS NOT NULL THEN
        CALL sqlq_refuse_cycle(v_batch_id, p_parent_ids);
    END IF;
END;
