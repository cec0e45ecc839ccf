-- sqlq_delete_jobs(job_ids): deletes those of the jobs that no process holds, with their edges and their places in batches.
-- One that has dependents leaves its verdict. What other jobs may still need is left to notes. Returns how many went.
-- Locks: waits for the jobs. Their other rows are changed only by whoever holds them.
CREATE OR REPLACE FUNCTION sqlq_delete_jobs(p_job_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    -- An older snapshot may miss dependents, so there every job leaves a verdict, until its note is followed.
    v_may_be_stale constant boolean := current_setting('transaction_isolation') <> 'read committed';
    v_last_dependent constant bigint := CASE WHEN v_may_be_stale THEN 9223372036854775807 ELSE (SELECT max(job_id) FROM sqlq_edges) END;
    v_deleted integer;
BEGIN
    WITH from_history AS (
        DELETE FROM sqlq_finished_rows WHERE id = ANY (p_job_ids) RETURNING id, task, batch_id, result, error
    ), from_queue AS (
        DELETE FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND process_id IS NULL RETURNING id, task, batch_id, state
    ), gone AS (
        SELECT *, 'finished' AS state FROM from_history
        UNION ALL
        SELECT id, task, batch_id, NULL, NULL, CASE WHEN state IN ('failed', 'cancelled') THEN state ELSE 'discarded' END FROM from_queue
    ), verdicts AS (
        INSERT INTO sqlq_verdicts (job_id, last_dependent, state, result, error)
        SELECT id, v_last_dependent, state, result, error FROM gone
        WHERE v_may_be_stale
           OR (id < v_last_dependent AND (SELECT true FROM sqlq_edges WHERE parent_id = gone.id ORDER BY parent_id LIMIT 1))
        ON CONFLICT DO NOTHING RETURNING job_id
    ), edges AS (
        DELETE FROM sqlq_edges WHERE job_id = ANY (ARRAY(SELECT id FROM gone WHERE id <= v_last_dependent)) RETURNING parent_id
    ), members AS (
        DELETE FROM sqlq_members WHERE ctid = ANY (ARRAY(
            SELECT (SELECT m.ctid FROM sqlq_members m WHERE m.batch_id = gone.batch_id AND m.job_id = gone.id)
            FROM gone WHERE batch_id IS NOT NULL))
    ), noted AS (
        -- A parent and its last dependent may go in overlapping transactions, so each leaves a note of the verdict.
        INSERT INTO sqlq_notes (kind, subject_id, due_at)
        SELECT kind, id, (SELECT sqlq_now()) FROM (
            SELECT 'verdict' AS kind, job_id AS id FROM verdicts UNION SELECT 'verdict', parent_id FROM edges
            UNION SELECT 'count', id FROM gone WHERE task = 'pysqlq.batch') subjects
    )
    SELECT count(*) INTO v_deleted FROM gone;
    RETURN v_deleted;
END $$;
