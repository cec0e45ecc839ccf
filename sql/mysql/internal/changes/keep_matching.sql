-- sqlq_keep_matching(INOUT job_ids, selection, lock, most): leaves in a sorted JSON array the first `most` jobs that pass
-- every filter of a checked selection. This is the one place where this dialect says what the filters mean.
-- Call it inside sqlq_begin.
-- Locks: if asked to, waits for the jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_keep_matching;
CREATE PROCEDURE sqlq_keep_matching(
    INOUT p_job_ids LONGTEXT CHARSET utf8mb4, p_selection LONGTEXT CHARSET utf8mb4, p_lock BOOLEAN, p_most INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_state VARCHAR(20) CHARSET ascii DEFAULT JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.state'));
    DECLARE v_queue LONGBLOB DEFAULT JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.queue'));
    DECLARE v_task LONGBLOB DEFAULT JSON_UNQUOTE(JSON_EXTRACT(p_selection, '$.task'));
    DECLARE v_to_read LONGTEXT CHARSET utf8mb4 DEFAULT IF(p_lock, '[]', p_job_ids);
    DECLARE v_to_lock LONGTEXT CHARSET utf8mb4 DEFAULT IF(p_lock, p_job_ids, '[]');

    -- Locking first and reading afterwards would not do: at REPEATABLE READ only a locking read sees the latest row.
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(id ORDER BY id), ''), ']') INTO p_job_ids FROM (
        SELECT id FROM (
            (SELECT j.id, j.state, j.queue, j.task FROM JSON_TABLE(v_to_read, '$[*]' COLUMNS (id BIGINT PATH '$')) given
             STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id)
            UNION ALL
            (SELECT j.id, j.state, j.queue, j.task FROM JSON_TABLE(v_to_lock, '$[*]' COLUMNS (id BIGINT PATH '$')) given
             STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */)) jobs
        WHERE (v_state IS NULL OR state = v_state)
          AND (v_queue IS NULL OR queue = v_queue)
          AND (v_task IS NULL OR task = v_task)
        ORDER BY id LIMIT p_most) matching;
END;
