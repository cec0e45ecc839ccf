-- sqlq_compare_job_ids(): one row that says whether a kept job has an id that the sequence has yet to give out.
-- That is so after logical replication, or a restore of the rows alone, since neither carries sequences.
-- The planner inlines it. Call it under enable_seqscan = off, or a plan made for empty tables would read them all.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_compare_job_ids() RETURNS TABLE (are_behind boolean)
LANGUAGE sql STABLE AS $$
    -- With the statistics of a drained table, max or a sort would read the whole index, so callers turn sorting off.
    -- One statement reads the sequence after taking its snapshot, so a busy producer can't make it seem behind.
    SELECT greatest((SELECT id FROM sqlq_job_rows ORDER BY id DESC LIMIT 1), (SELECT id FROM sqlq_finished_rows ORDER BY id DESC LIMIT 1), 0)
           > coalesce(pg_sequence_last_value('sqlq_job_rows_id_seq'), sqlq_restart_point('sqlq_job_rows_id_seq'))
$$;
