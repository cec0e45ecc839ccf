-- sqlq_leave_lines(job_ids): these jobs give up their places at their order keys, and the turns pass on.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_leave_lines;
CREATE VIEW sqlq_leave_lines (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_leave_lines_call INSTEAD OF INSERT ON sqlq_leave_lines
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE place IS NOT NULL)
BEGIN
    UPDATE sqlq_job_rows SET place = NULL, place_offset = NULL WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +place IS NOT NULL;
    INSERT INTO sqlq_give_turn
    SELECT DISTINCT order_key, (SELECT now FROM sqlq_clock) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND order_key IS NOT NULL;
END;
