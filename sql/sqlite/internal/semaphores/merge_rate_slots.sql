-- sqlq_merge_rate_slots(gate, now, last_id): merges a rate's rows into about a hundred, so that counting them stays cheap
-- however many jobs start. Each place is then held for a few hundredths of the window longer.
-- SQLite: last_id is the newest of those rows.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_merge_rate_slots;
CREATE VIEW sqlq_merge_rate_slots (gate, now, last_id) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_rate_slots_call INSTEAD OF INSERT ON sqlq_merge_rate_slots
BEGIN
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT min(job_id), NEW.gate, max(expires_at), sum(places) FROM (
        SELECT *, CAST(100 * (expires_at - NEW.now) / (max(expires_at) OVER () - NEW.now) AS INTEGER) AS part
        FROM sqlq_slots WHERE gate = NEW.gate AND job_id > 0 AND +expires_at > NEW.now)
    GROUP BY part;
    DELETE FROM sqlq_slots WHERE gate = NEW.gate AND job_id > 0 AND +expires_at > NEW.now AND +id <= NEW.last_id;
END;
