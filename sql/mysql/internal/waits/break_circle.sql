-- sqlq_break_circle(parent_id, INOUT broken): follows the waits from a watched job that is a batch, or awaits its turn or a
-- join. If they lead back to it, no job on the way could ever run. The newest dependent among them that has a turn then goes last in
-- its order. If there is none, the newest job fails, other than a batch or one whose unique key a producer could be holding.
-- A circle is found from its oldest watched job, so this stops at an older one.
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
        WHERE walk.wait_kind NOT IN ('after', 'join') OR walk.awaited_id >= p_parent_id)
    SELECT MAX(awaited_id = p_parent_id), MAX(IF(wait_kind = 'order', (
               SELECT j.id FROM sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE j.id = walk.awaited_id AND j.wait_kind = 'after'), NULL)),
           MAX(IF(wait_kind = 'members', NULL, (SELECT j.id FROM sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE j.id = walk.id AND j.unique_key IS NULL))),
           CONCAT(SUBSTRING_INDEX(GROUP_CONCAT(id ORDER BY id SEPARATOR ', '), ', ', 10), IF(COUNT(*) > 10, ' and others', ''))
    INTO v_is_circle, v_holder_id, v_newest_id, v_listed FROM walk;
    IF v_is_circle THEN
        SELECT COUNT(*) INTO v_count FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id = COALESCE(v_holder_id, v_newest_id)
          AND (wait_kind = 'after' OR (v_holder_id IS NULL AND wait_kind IN ('join', 'order', 'debounce'))) FOR UPDATE SKIP LOCKED;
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
