-- sqlq_heartbeat(process_ids): marks the processes in a JSON array as alive. Returns a row (id) for each one that is still
-- registered; the others were pruned and must stop.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_heartbeat;
CREATE VIEW sqlq_heartbeat (process_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_heartbeat_call INSTEAD OF INSERT ON sqlq_heartbeat
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.process_ids);
    UPDATE sqlq_processes
    SET steady_since = iif(now > heartbeat_at + (heartbeat_interval + alive_threshold) / 2, now, steady_since),
        heartbeat_at = now
    FROM sqlq_clock WHERE id IN (SELECT CAST(value AS INTEGER) FROM json_each(NEW.process_ids));
END;

-- statement: write
INSERT INTO sqlq_heartbeat (process_ids) VALUES (:process_ids);
-- statement: read
SELECT id FROM sqlq_processes WHERE id IN (SELECT CAST(value AS INTEGER) FROM json_each(:process_ids));
