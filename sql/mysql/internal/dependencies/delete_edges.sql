-- sqlq_delete_edges(job_ids): deletes the edges from these dependents, and leaves a note of each parent's verdict.
-- Locks: the edges. They are read plainly and then deleted by key, as a range would wait for producers.
DROP PROCEDURE IF EXISTS sqlq_delete_edges;
CREATE PROCEDURE sqlq_delete_edges(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_edges, v_parent_ids LONGTEXT CHARSET utf8mb4;

    pages: WHILE p_job_ids IS NOT NULL DO  -- All the edges might not fit in one value.
        SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(job_id, position)), ']'), CONCAT('[', GROUP_CONCAT(DISTINCT parent_id), ']')
        INTO v_edges, v_parent_ids FROM (
            SELECT e.job_id, e.position, e.parent_id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_edges e FORCE INDEX (PRIMARY) ON e.job_id = given.id LIMIT 50000) page;
        IF v_edges IS NULL THEN
            LEAVE pages;
        END IF;
        DELETE e FROM JSON_TABLE(v_edges, '$[*]' COLUMNS (job_id BIGINT PATH '$[0]', position INT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_edges e FORCE INDEX (PRIMARY) ON e.job_id = given.job_id AND e.position = given.position;
        SET p_job_ids = IF(ROW_COUNT() < 50000, NULL, p_job_ids);
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'verdict', id, v_now FROM JSON_TABLE(v_parent_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END WHILE;
END;
