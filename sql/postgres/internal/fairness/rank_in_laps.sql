-- sqlq_rank_in_laps(process_id, seq): orders one call's claims so that their fair keys take turns among them too.
-- PostgreSQL: it returns their ids, or null if no key has two jobs.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_rank_in_laps(p_process_id bigint, p_seq bigint, OUT job_ids bigint[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT array_agg(c.id ORDER BY c.lap, c.id) INTO job_ids FROM (
        SELECT j.id, CASE WHEN bool_or(j.fair_key <> '') OVER (PARTITION BY j.queue, j.priority)
                          THEN row_number() OVER (PARTITION BY j.queue, j.priority, j.fair_key ORDER BY j.id) ELSE 1 END AS lap
        FROM sqlq_job_rows j WHERE j.state = 'claimed' AND j.process_id = p_process_id AND j.claim_seq = p_seq) c
    HAVING max(c.lap) > 1;
END $$;
