-- sqlq_release_process(process_id): gives a process up for dead now, as sqlq_prune would, whatever its heartbeats say. A
-- supervisor's children go with it. One that is in fact alive stops at its next call, and its jobs may run twice.
-- Returns one row: processes and released, the numbers of processes and of jobs.
-- SQLite: the reply is a JSON object with those two keys.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_release_process;
CREATE VIEW sqlq_release_process (process_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_release_process_call INSTEAD OF INSERT ON sqlq_release_process
BEGIN
    UPDATE sqlq_scratch SET candidates = (
        SELECT json_object('processes', count(*), 'released', coalesce(sum((SELECT count(*) FROM sqlq_job_rows j WHERE j.process_id = p.id)), 0))
        FROM sqlq_processes p WHERE NEW.process_id IN (p.id, p.supervisor_id));
    INSERT INTO sqlq_deregister SELECT id, 1, NULL FROM sqlq_processes WHERE NEW.process_id IN (id, supervisor_id);
    UPDATE sqlq_scratch SET reply = candidates, candidates = NULL;
END;

-- statement: write
INSERT INTO sqlq_release_process (process_id) VALUES (:process_id);
-- statement: reply
SELECT value ->> 'processes' AS processes, value ->> 'released' AS released FROM sqlq_reply;
