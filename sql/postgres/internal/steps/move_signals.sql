-- sqlq_move_signals(job_ids): passes the signals for those of these ids that are aliases to their jobs, with a note for each.
-- Locks: the caller holds the jobs or their notes. Tries the signals.
CREATE OR REPLACE FUNCTION sqlq_move_signals(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH moved AS (
        UPDATE sqlq_signals s SET job_id = (SELECT a.job_id FROM sqlq_aliases a WHERE a.id = s.job_id)
        WHERE id = ANY (ARRAY(
            SELECT id FROM sqlq_signals WHERE job_id = ANY (ARRAY(SELECT id FROM sqlq_aliases WHERE id = ANY (p_job_ids))) FOR UPDATE SKIP LOCKED))
        RETURNING job_id)
    INSERT INTO sqlq_notes (kind, subject_id) SELECT DISTINCT 'signal', job_id FROM moved;
END $$;
