-- sqlq_untie_jobs(job_ids): deletes the edges, and the places in batches, of jobs that are about to go. One that has
-- dependents leaves its verdict. What other jobs may still need is left to notes.
-- Locks: the caller holds the jobs. Their other rows are read plainly and then deleted by key, as a range would wait for producers.
DROP PROCEDURE IF EXISTS sqlq_untie_jobs;
CREATE PROCEDURE sqlq_untie_jobs(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_last_dependent BIGINT;
    DECLARE v_parent_ids, v_batch_ids, v_members, v_edges LONGTEXT CHARSET utf8mb4;

    CALL sqlq_allow_long_lists();
    SELECT MAX(job_id) INTO v_last_dependent FROM sqlq_edges;
    SELECT CONCAT('[', GROUP_CONCAT(IF(j.id <= v_last_dependent, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.task = 'pysqlq.batch', j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(CONCAT('[', j.batch_id, ',', j.id, ']')), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.id < v_last_dependent AND EXISTS (
               SELECT 1 FROM sqlq_edges e FORCE INDEX (by_parent) WHERE e.parent_id = j.id), j.id, NULL)), ']')
    INTO p_job_ids, v_batch_ids, v_members, v_parent_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.process_id IS NULL;

    IF v_members IS NOT NULL THEN
        DELETE m FROM JSON_TABLE(v_members, '$[*]' COLUMNS (batch_id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_members m FORCE INDEX (PRIMARY) ON m.batch_id = given.batch_id AND m.job_id = given.job_id;
    END IF;
    IF v_batch_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'count', id, v_now FROM JSON_TABLE(v_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
    -- A parent and its last dependent may go in overlapping transactions, so each leaves a note of the verdict.
    IF v_parent_ids IS NOT NULL THEN
        INSERT IGNORE INTO sqlq_verdicts (job_id, last_dependent, state, result, error)
        SELECT j.id, v_last_dependent, IF(j.state IN ('finished', 'failed', 'cancelled'), j.state, 'discarded'), j.result,
               IF(j.state = 'finished', j.error, NULL)
        FROM JSON_TABLE(v_parent_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'verdict', id, v_now FROM JSON_TABLE(v_parent_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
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
