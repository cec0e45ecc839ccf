-- sqlq_check_ties(task, options, has_unique_keys, may_be_discarded): refuses a batch, a member or a dependent that can't be
-- added.
-- PostgreSQL: returns the ids of the parents in order, or null if there is nothing to wait for.
-- Locks: shares the batch's row in sqlq_batch_locks, which workers only try.
CREATE OR REPLACE FUNCTION sqlq_check_ties(p_task text, p_options jsonb, p_has_unique_keys boolean, p_may_be_discarded boolean)
RETURNS bigint[] LANGUAGE plpgsql SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    v_batch_id bigint := p_options ->> 'batch';
    v_parent_ids bigint[];
    v_is_open boolean;
BEGIN
    IF p_has_unique_keys THEN
        PERFORM sqlq_refuse('a batch, or a job with option "batch" or "after", can''t have a "unique_key"');
    ELSIF p_may_be_discarded THEN
        PERFORM sqlq_refuse('a job that its limit may discard can''t have "batch" or "after"');
    ELSIF p_task = 'pysqlq.batch' AND coalesce(p_options ->> 'after', p_options ->> 'wait', p_options ->> 'run_at') IS NOT NULL THEN
        PERFORM sqlq_refuse('a batch waits only for its members: give "after", "wait" or "run_at" to them');
    END IF;
    -- With no parents none can fail, so such a job is still blocked, to be skipped.
    IF p_options ->> 'after' <> '[]' OR p_options ->> 'when' = 'failed' THEN
        v_parent_ids := sqlq_read_ids('[]' || (p_options -> 'after'));
    END IF;

    IF v_batch_id IS NOT NULL THEN
        SELECT is_open INTO v_is_open FROM sqlq_batch_locks WHERE id = v_batch_id FOR SHARE;
        IF v_is_open IS NULL THEN
            PERFORM sqlq_refuse('option "batch" names no batch that is kept and that this transaction can see');
        ELSIF NOT v_is_open THEN
            PERFORM sqlq_refuse('the batch has ended, so no job can join it');
        END IF;
    END IF;
    IF v_batch_id IS NULL OR v_parent_ids IS NULL THEN
        RETURN v_parent_ids;
    END IF;

    WHILE v_batch_id IS NOT NULL LOOP
        IF v_batch_id = ANY (v_parent_ids) THEN
            PERFORM sqlq_refuse('a job can''t wait "after" its own batch, or one that encloses it');
        END IF;
        v_batch_id := (SELECT outer_id FROM sqlq_batch_locks WHERE id = v_batch_id);
    END LOOP;
    IF v_parent_ids && ARRAY(
        WITH RECURSIVE waiting (id, batch_id) AS (
            SELECT id, batch_id FROM sqlq_job_rows WHERE id = (p_options ->> 'batch')::bigint
            UNION
            SELECT j.* FROM waiting, LATERAL (SELECT waiting.batch_id UNION ALL SELECT job_id FROM sqlq_edges WHERE parent_id = waiting.id) next (id),
                LATERAL (SELECT id, batch_id FROM sqlq_job_rows
                         WHERE id = next.id AND (awaited_parents IS NOT NULL OR task = 'pysqlq.batch') OFFSET 0) j)
        SELECT id FROM waiting LIMIT sqlq_size_limit('jobs searched for a cycle')
    ) THEN
        PERFORM sqlq_refuse('a job can''t wait "after" a job that waits for its batch');
    END IF;
    RETURN v_parent_ids;
END $$;
