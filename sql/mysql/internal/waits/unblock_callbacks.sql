-- sqlq_unblock_callbacks(batch_id, INOUT broken): if every pending member of the batch waits, directly or not, for a failure that
-- holds an order, lets the jobs run that come after the batch and want a failure. The batch stays open, so the others
-- go on waiting, as does one that has another parent to wait for.
-- MySQL: it adds the number of jobs that changed to broken. The caller has raised the limit on recursion.
-- Locks: tries those jobs.
DROP PROCEDURE IF EXISTS sqlq_unblock_callbacks;
CREATE PROCEDURE sqlq_unblock_callbacks(p_batch_id BIGINT, INOUT p_broken INT)
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_line VARBINARY(30) DEFAULT CONCAT('job:', p_batch_id);
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_last_id BIGINT;
    DECLARE v_count INT;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_size_limit('notes per round', v_count);
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (
        SELECT j.id FROM sqlq_job_rows j FORCE INDEX (to_promote) STRAIGHT_JOIN sqlq_edges e FORCE INDEX (PRIMARY) ON e.job_id = j.id AND e.position = 1
        WHERE j.waits_on = v_line AND j.awaited_parents IS NOT NULL AND e.run_when = 'failed' AND (
            SELECT TRUE FROM sqlq_parents p WHERE p.job_id = j.id AND p.parent_id <> p_batch_id
              AND p.state IN ('scheduled', 'ready', 'blocked', 'claimed') LIMIT 1) IS NULL
        LIMIT v_count) callbacks;
    IF v_ids IS NULL THEN
        LEAVE body;
    END IF;
    -- The last pending member, and one way from it to a failure, rule out most batches without a look at the other members.
    SELECT m.job_id INTO v_last_id FROM sqlq_members m FORCE INDEX (PRIMARY) STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = m.job_id
    WHERE m.batch_id = p_batch_id AND w.finished_at IS NULL ORDER BY m.job_id DESC LIMIT 1;
    WITH RECURSIVE walk AS (
        SELECT * FROM sqlq_awaited_jobs WHERE id = v_last_id
        UNION SELECT further.* FROM walk STRAIGHT_JOIN sqlq_awaited_jobs further ON further.id = walk.awaited_id)
    SELECT COUNT(*) INTO v_count FROM walk WHERE holds_order;
    IF v_count = 0 THEN
        LEAVE body;
    END IF;
    WITH RECURSIVE awaited AS (
        SELECT * FROM sqlq_awaited_jobs WHERE id = p_batch_id
        UNION SELECT further.* FROM awaited STRAIGHT_JOIN sqlq_awaited_jobs further ON further.id = awaited.awaited_id
        UNION
        SELECT further.* FROM awaited STRAIGHT_JOIN sqlq_members m FORCE INDEX (PRIMARY) ON m.batch_id = awaited.id
        STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = m.job_id STRAIGHT_JOIN sqlq_awaited_jobs further ON further.id = m.job_id
        WHERE awaited.wait_kind = 'members' AND w.finished_at IS NULL)
    SELECT COUNT(*) INTO v_count FROM awaited WHERE awaited_id IS NULL AND NOT holds_order;
    IF v_count > 0 THEN
        LEAVE body;
    END IF;

    SELECT p_broken + COUNT(*), CONCAT('[', GROUP_CONCAT(j.id), ']') INTO p_broken, v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.waits_on = v_line FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.awaited_parents = NULL, j.run_at = GREATEST(j.run_at, UTC_TIMESTAMP(6));
    CALL sqlq_unblock_jobs(v_ids, 'after');
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', j.order_key FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.order_key IS NOT NULL;
END;
