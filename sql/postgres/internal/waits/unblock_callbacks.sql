-- sqlq_unblock_callbacks(batch_id): if every pending member of the batch waits, directly or not, for a failure that
-- holds an order, lets the jobs run that come after the batch and want a failure. The batch stays open, so the others
-- go on waiting, as does one that has another parent to wait for.
-- PostgreSQL: returns how many jobs changed.
-- Locks: tries those jobs.
CREATE OR REPLACE FUNCTION sqlq_unblock_callbacks(p_batch_id bigint) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_ids bigint[] := ARRAY(
        SELECT j.id FROM sqlq_job_rows j WHERE j.waits_on = 'job:' || p_batch_id AND j.awaited_parents IS NOT NULL
          AND (SELECT e.run_when FROM sqlq_edges e WHERE e.job_id = j.id AND e.position = 1) = 'failed'
          AND (SELECT true FROM sqlq_edges e, sqlq_parents(e.parent_id, e.job_id) p
               WHERE e.job_id = j.id AND p.id <> p_batch_id AND p.state IN ('scheduled', 'ready', 'blocked', 'claimed') LIMIT 1) IS NULL
        LIMIT sqlq_size_limit('notes per round'));
BEGIN
    -- The last pending member, and one way from it to a failure, rule out most batches without a look at the other members.
    IF v_ids = '{}' OR NOT EXISTS (
        WITH RECURSIVE walk AS (
            SELECT * FROM sqlq_awaited_jobs((
                SELECT m.job_id FROM sqlq_members m
                WHERE m.batch_id = p_batch_id AND (SELECT finished_at IS NULL FROM sqlq_job_rows WHERE id = m.job_id) ORDER BY m.job_id DESC LIMIT 1))
            UNION SELECT next.* FROM walk, sqlq_awaited_jobs(walk.awaited_id) next)
        SELECT FROM walk WHERE holds_order)
    THEN
        RETURN 0;
    ELSIF EXISTS (
        WITH RECURSIVE awaited AS (
            SELECT * FROM sqlq_awaited_jobs(p_batch_id)
            UNION
            SELECT next.* FROM awaited, LATERAL (
                SELECT awaited.awaited_id
                UNION ALL
                SELECT m.job_id FROM sqlq_members m WHERE awaited.wait_kind = 'members' AND m.batch_id = awaited.id
                  AND (SELECT finished_at IS NULL FROM sqlq_job_rows WHERE id = m.job_id)) found (id), sqlq_awaited_jobs(found.id) next)
        SELECT FROM awaited WHERE awaited_id IS NULL AND NOT holds_order)
    THEN
        RETURN 0;
    END IF;
    v_ids := ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND coalesce(waits_on, '') = 'job:' || p_batch_id FOR UPDATE SKIP LOCKED);
    PERFORM sqlq_unblock_jobs(v_ids, 'after');
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', order_key FROM sqlq_job_rows WHERE id = ANY (v_ids) AND order_key IS NOT NULL;
    RETURN cardinality(v_ids);
END $$;
