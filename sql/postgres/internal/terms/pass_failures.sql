-- sqlq_pass_failures(order_keys): lets a handler pass the failure that holds its order. A handler is a job in that line
-- which its parents have let run, and which came after the failed job or a batch that encloses it. It gets the turn. The
-- failed job returns to the position of its enqueue, and so holds the order again afterwards.
-- PostgreSQL: returns the keys at which it could not lock both jobs.
-- Locks: the caller holds the keys' locks. Tries those jobs.
CREATE OR REPLACE FUNCTION sqlq_pass_failures(p_order_keys text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    v_failed record;
    v_handler_id bigint;
    v_busy text[];
BEGIN
    FOR v_failed IN
        SELECT line, j.id, j.batch_id FROM unnest(p_order_keys) line, LATERAL (
            SELECT id, batch_id, state FROM sqlq_job_rows WHERE id = (
                SELECT job_id FROM sqlq_order_heads(line) ORDER BY place, place_offset LIMIT 1) OFFSET 0) j
        WHERE j.state = 'failed'
    LOOP
        WITH RECURSIVE enclosing (id, batch_id) AS (
            SELECT v_failed.id, v_failed.batch_id
            UNION
            SELECT batch_id, (SELECT j.batch_id FROM sqlq_job_rows j WHERE j.id = enclosing.batch_id) FROM enclosing WHERE batch_id IS NOT NULL)
        SELECT min(e.job_id + 0) INTO v_handler_id FROM sqlq_edges e
        WHERE e.parent_id = ANY (ARRAY(SELECT id FROM enclosing UNION ALL SELECT id FROM sqlq_aliases WHERE job_id = v_failed.id))
          AND (SELECT waits_on FROM sqlq_job_rows WHERE id = e.job_id) = 'order:' || v_failed.line;
        CONTINUE WHEN v_handler_id IS NULL;
        IF cardinality(ARRAY(
            SELECT id FROM sqlq_job_rows WHERE id = ANY (ARRAY[v_failed.id, v_handler_id])
              AND CASE id WHEN v_failed.id THEN state = 'failed' ELSE wait_kind = 'order' END FOR UPDATE SKIP LOCKED)) < 2 THEN
            v_busy := v_busy || v_failed.line;
            CONTINUE;
        END IF;
        UPDATE sqlq_terms SET place = CASE job_id WHEN v_failed.id THEN job_id ELSE 0 END, place_offset = 0
        WHERE job_id = ANY (ARRAY[v_failed.id, v_handler_id]);
        UPDATE sqlq_job_rows SET awaits_turn = true WHERE id = v_failed.id;
        PERFORM sqlq_unblock_jobs(ARRAY[v_handler_id], 'order');
    END LOOP;
    RETURN v_busy;
END $$;
