-- sqlq_tie_jobs(task, job_ids, batch_id, parent_ids, run_when): adds the rows that make new jobs batches, members or
-- dependents.
-- PostgreSQL: it touches neither the parents nor the batch's counts, and leaves a note of each tie.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_tie_jobs(p_task text, p_job_ids bigint[], p_batch_id bigint, p_parent_ids bigint[], p_run_when text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    IF p_task = 'pysqlq.batch' THEN
        INSERT INTO sqlq_batch_counts (id) SELECT unnest(p_job_ids);
        INSERT INTO sqlq_batch_locks (id, outer_id) SELECT unnest(p_job_ids), p_batch_id;
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'count', unnest(p_job_ids), v_now;
    END IF;
    IF p_batch_id IS NOT NULL THEN
        INSERT INTO sqlq_members (batch_id, job_id) SELECT p_batch_id, unnest(p_job_ids);
        INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id, total)
        VALUES ('count', p_batch_id, v_now, p_job_ids[1] - 1, cardinality(p_job_ids));
    END IF;
    IF p_parent_ids IS NOT NULL THEN
        INSERT INTO sqlq_edges (job_id, position, parent_id, run_when)
        SELECT job_id, parent.position, parent.id, coalesce(p_run_when, 'succeeded')
        FROM unnest(p_job_ids) job_id, unnest(p_parent_ids) WITH ORDINALITY parent (id, position);
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'dependent', unnest(p_job_ids), v_now;
    END IF;
    PERFORM sqlq_wake();
END $$;
