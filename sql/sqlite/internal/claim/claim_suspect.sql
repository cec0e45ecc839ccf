-- sqlq_claim_suspect(process_id, seq, idle): claims a crash suspect for a worker that holds no job.
-- The worker is given nothing more until that job ends, so the next crash has one culprit.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_claim_suspect;
CREATE VIEW sqlq_claim_suspect (process_id, seq, idle) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_suspect_call INSTEAD OF INSERT ON sqlq_claim_suspect
WHEN NEW.idle > 0 AND EXISTS (SELECT 1 FROM sqlq_next_suspect WHERE process_id = NEW.process_id)
BEGIN
    UPDATE sqlq_processes SET suspect_id = (
        SELECT job_id FROM sqlq_next_suspect WHERE process_id = NEW.process_id ORDER BY priority, job_id LIMIT 1)
    WHERE id = NEW.process_id;
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL, due_at = NULL, run_at = (SELECT now FROM sqlq_clock)
    WHERE id = (SELECT suspect_id FROM sqlq_processes WHERE id = NEW.process_id);
    INSERT INTO sqlq_mark_claimed
    SELECT NEW.process_id, NEW.seq, 0, json_array(g.id), 1 FROM sqlq_processes p JOIN sqlq_job_gates g ON g.id = p.suspect_id
    WHERE p.id = NEW.process_id AND g.needs_keys;
    INSERT INTO sqlq_admit
    SELECT NEW.process_id, NEW.seq, 0, g.id FROM sqlq_processes p JOIN sqlq_job_gates g ON g.id = p.suspect_id
    WHERE p.id = NEW.process_id AND NOT g.needs_keys;
    UPDATE sqlq_processes
    SET suspect_id = (SELECT j.id FROM sqlq_job_rows j WHERE j.id = suspect_id AND j.process_id = NEW.process_id)
    WHERE id = NEW.process_id;
END;
