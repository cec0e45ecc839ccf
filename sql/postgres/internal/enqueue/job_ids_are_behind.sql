-- sqlq_job_ids_are_behind(): whether a kept job has an id that the sequence has yet to give out.
-- That is so after logical replication, or a restore of the rows alone, since neither carries sequences.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_job_ids_are_behind() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    -- One statement reads the sequence after taking its snapshot, so a busy producer can't make it seem behind.
    RETURN EXISTS (
        SELECT FROM (SELECT id FROM sqlq_job_rows UNION ALL SELECT id FROM sqlq_finished_rows) kept
        WHERE id > (SELECT coalesce(pg_sequence_last_value('sqlq_job_rows_id_seq'), sqlq_restart_point('sqlq_job_rows_id_seq'))));
END $$;
