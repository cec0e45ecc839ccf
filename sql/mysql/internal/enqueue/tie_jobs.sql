-- sqlq_tie_jobs(job_ids, wait_kind, batch_id, parent_ids, run_when): adds the rows that make new jobs batches, members or
-- dependents.
-- MySQL: it touches neither the parents nor the batch's counts, and leaves a note of each tie.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_tie_jobs;
CREATE PROCEDURE sqlq_tie_jobs(
    p_job_ids LONGTEXT CHARSET utf8mb4, p_wait_kind VARCHAR(20) CHARSET ascii, p_batch_id BIGINT,
    p_parent_ids LONGTEXT CHARSET utf8mb4, p_run_when VARCHAR(10) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_first_id BIGINT DEFAULT JSON_EXTRACT(p_job_ids, '$[0]');

    IF p_wait_kind = 'members' THEN
        INSERT INTO sqlq_batch_counts (id) SELECT id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        INSERT INTO sqlq_batch_locks (id, outer_id) SELECT id, p_batch_id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    ELSEIF p_wait_kind = 'after' THEN
        INSERT INTO sqlq_edges (job_id, position, parent_id, run_when)
        SELECT given.id, parent.position, parent.id, COALESCE(p_run_when, 'succeeded')
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given,
             JSON_TABLE(p_parent_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) parent;
    END IF;
    IF p_wait_kind IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, due_at)
        SELECT IF(p_wait_kind = 'members', 'count', 'dependent'), id, v_now FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
    IF p_batch_id IS NOT NULL THEN
        INSERT INTO sqlq_members (batch_id, job_id) SELECT p_batch_id, id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id, total)
        VALUES ('count', p_batch_id, v_now, v_first_id - 1, JSON_LENGTH(p_job_ids));
    END IF;
END;
