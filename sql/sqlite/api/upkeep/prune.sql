-- sqlq_prune(process_id): deregisters, as crashed, the processes whose heartbeats have stopped. The caller's own heartbeats
-- must be unbroken for as long. It also gives up on a release whose supervisors never came.
-- Returns a row for each process: id, kind, hostname, pid, released.
-- SQLite: the reply is a JSON array of those rows.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_prune;
CREATE VIEW sqlq_prune (process_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_prune_call INSTEAD OF INSERT ON sqlq_prune
BEGIN
    UPDATE sqlq_scratch SET candidates = (
        SELECT json_group_array(json_array(dead.id, dead.kind, dead.hostname, dead.pid, (
                   SELECT count(*) FROM sqlq_job_rows j WHERE j.process_id = dead.id)))
        FROM sqlq_prunable dead WHERE caller_id = NEW.process_id);
    INSERT INTO sqlq_deregister SELECT value ->> 0, 1, NULL FROM sqlq_scratch, json_each(candidates);
    INSERT INTO sqlq_choose_rules
    SELECT now FROM sqlq_clock WHERE EXISTS (SELECT 1 FROM sqlq_declarations WHERE awaited_until < now);
    UPDATE sqlq_scratch SET reply = candidates;
END;

-- statement: write
INSERT INTO sqlq_prune (process_id) VALUES (:process_id);
-- statement: reply
SELECT dead.value ->> 0 AS id, dead.value ->> 1 AS kind, dead.value ->> 2 AS hostname, dead.value ->> 3 AS pid,
       dead.value ->> 4 AS released
FROM sqlq_reply, json_each(sqlq_reply.value) dead;
