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
