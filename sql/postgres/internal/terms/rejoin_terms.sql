-- sqlq_rejoin_terms(job_ids): puts jobs that have given up their positions, such as those about to reopen, last in
-- their orders. One that a parent had cancelled returns to the position of its enqueue, so the others go behind every id.
-- PostgreSQL: each job with terms gets its row in sqlq_terms again, and its key a 'turn' note. One that still has its row
-- stays where it is.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_rejoin_terms(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH joined AS (
        INSERT INTO sqlq_terms (job_id, place, place_offset, order_key, debounce_line, expires_at)
        SELECT j.id, CASE j.wait_kind WHEN 'retry' THEN j.id ELSE greatest((SELECT max(id) FROM sqlq_job_rows), last.place) END,
               CASE j.wait_kind WHEN 'retry' THEN 0 ELSE coalesce(last.place_offset, 0) + row_number() OVER (PARTITION BY j.order_key ORDER BY j.id) END,
               j.order_key, length(j.task) || ':' || j.task || j.debounce_key, j.expires_at
        FROM sqlq_job_rows j LEFT JOIN LATERAL (
            SELECT tail.* FROM unnest(sqlq_live_generations('terms')) live, LATERAL (
                SELECT place, place_offset FROM sqlq_terms WHERE generation = live AND order_key = j.order_key
                ORDER BY place DESC, place_offset DESC LIMIT 1) tail
            ORDER BY place DESC, place_offset DESC LIMIT 1) last ON true
        WHERE j.id = ANY (p_job_ids) AND j.has_terms
        ON CONFLICT DO NOTHING RETURNING job_id, order_key
    ), noted AS (
        INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', order_key FROM joined WHERE order_key IS NOT NULL
    )
    UPDATE sqlq_job_rows SET awaits_turn = true WHERE id = ANY (ARRAY(SELECT job_id FROM joined WHERE order_key IS NOT NULL));
END $$;
