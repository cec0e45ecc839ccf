-- sqlq_break_circle(parent_id, INOUT broken): follows the waits from a parent that is a batch or awaits its turn. If they lead back to
-- it, no job on the way could ever run. The newest of them that has a turn then goes last in its order, and if none has,
-- the newest dependent fails. A circle is found from its oldest parent, so this stops at an older one.
-- MySQL: it adds the number of jobs that changed to broken. The caller has raised the limit on recursion.
-- Locks: tries that job.
DROP PROCEDURE IF EXISTS sqlq_break_circle;
CREATE PROCEDURE sqlq_break_circle(p_parent_id BIGINT, INOUT p_broken INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_holder_id, v_newest_id BIGINT;
    DECLARE v_is_circle BOOLEAN;
    DECLARE v_listed LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT DEFAULT 0;

    WITH RECURSIVE walk AS (
        SELECT * FROM sqlq_awaited_jobs WHERE id = p_parent_id
        UNION
        SELECT further.* FROM walk STRAIGHT_JOIN sqlq_awaited_jobs further ON further.id = walk.awaited_id
        WHERE walk.wait_kind <> 'after' OR walk.awaited_id >= p_parent_id)
    SELECT MAX(awaited_id = p_parent_id), MAX(IF(wait_kind = 'order', awaited_id, NULL)), MAX(IF(wait_kind = 'after', id, NULL)),
           CONCAT(SUBSTRING_INDEX(GROUP_CONCAT(id ORDER BY id SEPARATOR ', '), ', ', 10), IF(COUNT(*) > 10, ' and others', ''))
    INTO v_is_circle, v_holder_id, v_newest_id, v_listed FROM walk;
    IF v_is_circle THEN
        SELECT COUNT(*) INTO v_count FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id = COALESCE(v_holder_id, v_newest_id) AND wait_kind = 'after' FOR UPDATE SKIP LOCKED;
    END IF;
    SET p_broken = p_broken + v_count;
    IF v_count AND v_holder_id IS NOT NULL THEN
        CALL sqlq_leave_terms(JSON_ARRAY(v_holder_id));
        CALL sqlq_rejoin_terms(JSON_ARRAY(v_holder_id));
    ELSEIF v_count THEN
        UPDATE sqlq_job_rows SET error = CONCAT('Circle of waits: it could never run, because these jobs each waited for another of them: ', v_listed)
        WHERE id = v_newest_id;
        CALL sqlq_enqueue_reports(JSON_ARRAY(JSON_OBJECT('id', v_newest_id, 'outcome', 'blocked', 'ending', 'failed')));
        CALL sqlq_set_ending('failed', JSON_ARRAY(v_newest_id), NULL, NULL, v_count);
    END IF;
END;
