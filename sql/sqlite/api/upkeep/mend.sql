-- sqlq_mend(): puts right what sqlq_list_damage finds. It does what may have to wait for a lock, and leaves the rest to
-- sqlq_repair. No job is deleted. It is safe to repeat.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_mend;
CREATE VIEW sqlq_mend (unused) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_mend_call INSTEAD OF INSERT ON sqlq_mend
BEGIN
    INSERT INTO sqlq_deregister SELECT DISTINCT process_id, 0, NULL FROM sqlq_lost_claims;
    INSERT INTO sqlq_mend_ties VALUES (NULL);
    -- Storing no rules has every gate promote again, in case a job that is gone was next in line.
    INSERT INTO sqlq_store_rules VALUES ('{"tasks": []}');
    INSERT INTO sqlq_repair VALUES (NULL);
END;

-- statement: write
INSERT INTO sqlq_mend DEFAULT VALUES;
