-- sqlq_deregister(process_id, crashed, running): forgets a process whose jobs no longer run, and returns those jobs to
-- their queues, charged no attempt. With crashed, those in the JSON array running (null: all) are charged a crash, and the
-- death is noted. It is safe to repeat.
-- Returns one row: released, the number of jobs.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_deregister;
CREATE VIEW sqlq_deregister (process_id, crashed, running) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_deregister_call INSTEAD OF INSERT ON sqlq_deregister
BEGIN
    INSERT INTO sqlq_read_ids VALUES (coalesce(NEW.running, '[]'));
    DELETE FROM sqlq_process_queues WHERE process_id = NEW.process_id;
    UPDATE sqlq_scratch SET reply = (SELECT count(*) FROM sqlq_job_rows WHERE process_id = NEW.process_id);
    INSERT INTO sqlq_deaths (process_id, kind, hostname, pid, heartbeat_at, noticed_at, released)
    SELECT id, kind, hostname, pid, heartbeat_at, now, (SELECT reply FROM sqlq_scratch) FROM sqlq_processes, sqlq_clock
    WHERE id = NEW.process_id AND NEW.crashed;
    INSERT INTO sqlq_close_tokens SELECT NEW.process_id, json_group_array(json_object('id', id)) FROM sqlq_job_rows WHERE process_id = NEW.process_id;
    INSERT INTO sqlq_settle_claims
    SELECT NEW.process_id, json_group_array(json_object(
               'id', j.id, 'company', coalesce(json_array_length(NEW.running), s.reply),
               'outcome', CASE WHEN NOT NEW.crashed OR NEW.running IS NOT NULL AND j.id NOT IN (SELECT CAST(value AS INTEGER) FROM json_each(NEW.running))
                               THEN 'interrupted'
                               WHEN coalesce(json_array_length(NEW.running), s.reply) = 1 THEN 'crashed alone' ELSE 'crashed' END))
    FROM sqlq_job_rows j, sqlq_scratch s WHERE j.process_id = NEW.process_id;
    UPDATE sqlq_fairness SET cursors = p.fair_cursors FROM sqlq_processes p WHERE p.id = NEW.process_id AND p.fair_cursors IS NOT NULL;
    DELETE FROM sqlq_processes WHERE id = NEW.process_id AND fingerprint IS NOT NULL;
    INSERT INTO sqlq_choose_rules SELECT now FROM sqlq_clock WHERE changes();
    DELETE FROM sqlq_processes WHERE id = NEW.process_id;
END;

-- statement: write
INSERT INTO sqlq_deregister (process_id, crashed, running)
VALUES (:process_id, :crashed, :running);
-- statement: reply
SELECT value AS released FROM sqlq_reply;
