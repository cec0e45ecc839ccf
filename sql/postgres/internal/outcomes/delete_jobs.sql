-- sqlq_delete_jobs(job_ids): deletes those of the jobs that no process holds, with their steps, edges, turns and
-- memberships of batches. One that has dependents, or that another has joined or spawned, leaves its verdict. The joins of
-- its own are left to a note.
-- PostgreSQL: their aliases go too, and what other jobs may still need is left to notes. It returns how many went.
-- Locks: waits for the jobs. Their other rows are changed only by whoever holds them.

-- sqlq_may_have_joins(): false only if no job has joins. Beside an old snapshot it does not look, as all of many entries may be dead.
CREATE OR REPLACE FUNCTION sqlq_may_have_joins() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_sequence_last_value('sqlq_generation') > 0 IS TRUE OR (SELECT max(joined_id) FROM sqlq_joins) IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION sqlq_delete_jobs(p_job_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    -- An older snapshot may miss dependents, so there every job leaves a verdict, until its note is followed.
    v_may_be_stale constant boolean := current_setting('transaction_isolation') <> 'read committed';
    -- Each search for a highest id stops at this one, so it meets no dead entries of earlier jobs.
    v_first_id constant bigint := (SELECT min(id) FROM unnest(p_job_ids) id);
    v_last_dependent constant bigint := CASE WHEN v_may_be_stale THEN 9223372036854775807
                                             ELSE (SELECT coalesce(max(job_id), 0) FROM sqlq_edges WHERE job_id >= v_first_id) END;
    v_may_have_joins constant boolean := sqlq_may_have_joins();
    v_deleted integer;
    v_with_terms bigint[];
    v_long bigint[];
BEGIN
    WITH from_history AS (
        DELETE FROM sqlq_finished_rows WHERE id = ANY (p_job_ids)
        RETURNING id, task, batch_id, result, error, attempts = 0 AND task <> 'pysqlq.batch' AS was_skipped
    ), from_queue AS (
        DELETE FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND process_id IS NULL RETURNING id, task, batch_id, state, has_terms
    ), gone AS (
        SELECT *, 'finished' AS state FROM from_history
        UNION ALL
        SELECT id, task, batch_id, NULL, NULL, false, CASE WHEN state IN ('failed', 'cancelled') THEN state ELSE 'discarded' END FROM from_queue
    ), aliases AS (
        DELETE FROM sqlq_aliases WHERE job_id = ANY (ARRAY(SELECT id FROM gone WHERE id <= (SELECT max(job_id) FROM sqlq_aliases WHERE job_id >= v_first_id)))
        RETURNING id, job_id
    ), verdicts AS (
        INSERT INTO sqlq_verdicts (job_id, last_dependent, state, result, error, was_skipped, batch)
        SELECT id, v_last_dependent, state, result, error, was_skipped, CASE WHEN is_batch THEN sqlq_batch_results(id) END FROM (
            SELECT id, state, result, error, was_skipped, task = 'pysqlq.batch' AS is_batch FROM gone
            UNION ALL
            SELECT unnest(array_agg(alias_id)), max(state), max(result), max(error), false, false FROM (  -- It groups, as a join would be quadratic.
                SELECT id AS job_id, NULL::bigint AS alias_id, state, result, error FROM gone WHERE EXISTS (SELECT FROM aliases)
                UNION ALL SELECT job_id, id, NULL, NULL, NULL FROM aliases) both_sides GROUP BY job_id) named
        WHERE CASE WHEN id IS NULL OR (v_may_be_stale OR (id < v_last_dependent AND EXISTS (SELECT FROM sqlq_edges WHERE parent_id = named.id OFFSET 0))
                       OR (v_may_have_joins AND (SELECT true FROM sqlq_joins WHERE joined_id = named.id ORDER BY joined_id LIMIT 1))) IS NOT TRUE THEN false
                   -- A job that has just become an alias has not ended.
                   ELSE state <> 'discarded' OR id IN (SELECT id FROM aliases) OR NOT EXISTS (SELECT FROM sqlq_aliases a WHERE a.id = named.id OFFSET 0) END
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
            UNION SELECT 'count', id FROM gone WHERE task = 'pysqlq.batch'
            UNION SELECT 'joins', id FROM gone
            WHERE v_may_have_joins AND (SELECT true FROM sqlq_joins WHERE job_id = gone.id ORDER BY job_id, joined_id LIMIT 1)) subjects
    )
    SELECT count(*), (SELECT array_agg(id) FROM from_queue WHERE has_terms),
           (SELECT array_agg(job_id) FROM sqlq_long_jobs
            WHERE job_id = ANY (ARRAY(SELECT id FROM gone WHERE id <= (SELECT max(job_id) FROM sqlq_long_jobs WHERE job_id >= v_first_id))))
    INTO v_deleted, v_with_terms, v_long FROM gone;
    IF v_long IS NOT NULL THEN
        PERFORM sqlq_forget_steps(v_long);
    END IF;
    IF v_with_terms IS NOT NULL THEN
        PERFORM sqlq_leave_terms(v_with_terms);
        PERFORM sqlq_wake();
    END IF;
    RETURN v_deleted;
END $$;
