-- sqlq_drop_verdicts(job_ids): deletes each of these verdicts that no edge or join leads to.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_drop_verdicts;
CREATE VIEW sqlq_drop_verdicts (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_drop_verdicts_call INSTEAD OF INSERT ON sqlq_drop_verdicts
BEGIN
    DELETE FROM sqlq_verdicts WHERE job_id IN (
        SELECT value FROM json_each(NEW.job_ids)
        WHERE NOT EXISTS (SELECT 1 FROM sqlq_edges WHERE parent_id = value) AND NOT EXISTS (SELECT 1 FROM sqlq_joins WHERE joined_id = value));
END;
