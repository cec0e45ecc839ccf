-- sqlq_count_starts(job_id, gate, expires_at, places): takes places at a rate, in one row, for jobs that have just been claimed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_count_starts;
CREATE VIEW sqlq_count_starts (job_id, gate, expires_at, places) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_count_starts_call INSTEAD OF INSERT ON sqlq_count_starts
BEGIN
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places) VALUES (NEW.job_id, NEW.gate, NEW.expires_at, NEW.places);
    INSERT INTO sqlq_merge_rate_slots SELECT NEW.gate, now, last_insert_rowid() FROM sqlq_clock
    WHERE (SELECT count(*) FROM sqlq_slots WHERE gate = NEW.gate) > (SELECT slots_per_rate FROM sqlq_size_limits);
END;
