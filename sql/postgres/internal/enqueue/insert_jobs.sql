-- sqlq_insert_jobs(task, args[], options): adds jobs that have no options of their own, and returns the ids in order.
-- Locks: as sqlq_insert_group.
CREATE OR REPLACE FUNCTION sqlq_insert_jobs(p_task text, p_args text[], p_options text) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN sqlq_insert_group(p_task, p_args, p_options, NULL);
END $$;
