-- sqlq_leave_terms(job_ids): these jobs have ended, and give up their positions and turns at their order keys. The turns
-- pass on.
-- SQLite: it calls sqlq_pass_turns at once.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_leave_terms;
CREATE VIEW sqlq_leave_terms (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_leave_terms_call INSTEAD OF INSERT ON sqlq_leave_terms
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE place IS NOT NULL)
BEGIN
    UPDATE sqlq_job_rows SET place = NULL, place_offset = NULL WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +place IS NOT NULL;
    INSERT INTO sqlq_pass_turns
    SELECT DISTINCT order_key, (SELECT now FROM sqlq_clock) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND order_key IS NOT NULL;
END;
