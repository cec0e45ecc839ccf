-- sqlq_job_ids_are_behind(): what sqlq_compare_job_ids says, for a caller with any planner settings.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_job_ids_are_behind() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT are_behind FROM sqlq_compare_job_ids());
END $$;
