-- sqlq_catch_up_job_ids(): moves the sequence of job ids past every kept job.
-- Locks: waits for another caller's transaction, so that a slower one can't move the sequence back.
CREATE OR REPLACE FUNCTION sqlq_catch_up_job_ids() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_highest bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('sqlq job ids'));
    v_highest := greatest((SELECT max(id) FROM sqlq_job_rows), (SELECT max(id) FROM sqlq_finished_rows));
    IF nextval('sqlq_job_rows_id_seq') < v_highest THEN
        PERFORM setval('sqlq_job_rows_id_seq', v_highest);
    END IF;
END $$;

-- sqlq_compare_job_ids(): one row that says whether a kept job has an id that the sequence has yet to give out.
-- That is so after logical replication, or a restore of the rows alone, since neither carries sequences.
-- The planner inlines it. Call it under enable_seqscan = off, or a plan made for empty tables would read them all.
CREATE OR REPLACE FUNCTION sqlq_compare_job_ids() RETURNS TABLE (are_behind boolean)
LANGUAGE sql STABLE AS $$
    -- With the statistics of a drained table, max or a sort would read the whole index, so callers turn sorting off.
    -- One statement reads the sequence after taking its snapshot, so a busy producer can't make it seem behind.
    -- Each search starts at the sequence, so it passes none of the dead entries that an old snapshot keeps below that.
    SELECT coalesce((SELECT id FROM sqlq_job_rows WHERE id > last_id ORDER BY id LIMIT 1),
                    (SELECT id FROM sqlq_finished_rows WHERE id > last_id ORDER BY id LIMIT 1)) IS NOT NULL
    FROM (SELECT coalesce(pg_sequence_last_value('sqlq_job_rows_id_seq'), sqlq_restart_point('sqlq_job_rows_id_seq'))) given (last_id)
$$;

-- sqlq_job_ids_are_behind(): what sqlq_compare_job_ids says, for a caller with any planner settings.
CREATE OR REPLACE FUNCTION sqlq_job_ids_are_behind() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT are_behind FROM sqlq_compare_job_ids());
END $$;
