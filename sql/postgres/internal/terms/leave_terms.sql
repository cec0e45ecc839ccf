-- sqlq_leave_terms(job_ids): these jobs have ended, and give up their positions and turns at their order keys. The turns
-- pass on.
-- PostgreSQL: their rows in sqlq_terms go, and each key gets a 'turn' or a 'debounce' note.
-- A job that is alone under its debounce key needs none, since a merge locks it before it holds another back.
-- Only at READ COMMITTED is that sure to be seen.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_leave_terms(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_generation constant bigint := sqlq_own_generation();
BEGIN
    WITH gone AS (DELETE FROM sqlq_terms WHERE job_id = ANY (p_job_ids) RETURNING order_key, debounce_line)
    INSERT INTO sqlq_notes (generation, kind, line) SELECT v_generation, 'turn', order_key FROM gone WHERE order_key IS NOT NULL
    UNION SELECT v_generation, 'debounce', debounce_line FROM gone WHERE debounce_line IS NOT NULL AND (
        current_setting('transaction_isolation') <> 'read committed'
        OR (SELECT true FROM sqlq_terms t WHERE t.generation = ANY ((SELECT sqlq_live_generations('terms'))::bigint[]) AND t.debounce_line = gone.debounce_line
            ORDER BY t.generation, t.debounce_line LIMIT 1 OFFSET 1));
END $$;
