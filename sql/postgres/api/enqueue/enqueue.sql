-- CALL sqlq_enqueue(task, args, options): enqueues one job in the caller's transaction. Returns one row: id.
-- Locks: as sqlq_insert_jobs.
CREATE OR REPLACE PROCEDURE sqlq_enqueue(
    task text, args text DEFAULT NULL, options text DEFAULT NULL, INOUT id bigint DEFAULT NULL)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    id := (sqlq_insert_jobs(task, ARRAY[args], options))[1];
END $$;
