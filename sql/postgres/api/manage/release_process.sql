-- sqlq_release_process(process_id): gives a process up for dead now, as sqlq_prune would, whatever its heartbeats say. A
-- supervisor's children go with it. One that is in fact alive stops at its next call, and its jobs may run twice.
-- Returns one row: processes and released, the numbers of processes and of jobs.
-- Locks: waits for the processes' rows in id order, then as sqlq_deregister.
CREATE OR REPLACE FUNCTION sqlq_release_process(process_id bigint, OUT processes integer, OUT released integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := ARRAY(SELECT id FROM sqlq_processes WHERE process_id IN (id, supervisor_id) ORDER BY id FOR UPDATE);
BEGIN
    SELECT count(*), coalesce(sum(sqlq_deregister(id, true, NULL)), 0) INTO processes, released FROM unnest(v_ids) id;
END $$;
