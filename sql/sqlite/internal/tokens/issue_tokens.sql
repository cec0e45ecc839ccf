-- sqlq_issue_tokens(process_id, seq, tasks): makes a token for each job of a transactional task that the process's call has
-- claimed.
-- SQLite: tasks is a JSON array of the transactional tasks.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_issue_tokens;
CREATE VIEW sqlq_issue_tokens (process_id, seq, tasks) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_issue_tokens_call INSTEAD OF INSERT ON sqlq_issue_tokens
BEGIN
    REPLACE INTO sqlq_tokens (job_id, process_id)
    SELECT id, process_id FROM sqlq_job_rows
    WHERE process_id = NEW.process_id AND claim_seq = NEW.seq AND +task IN (SELECT value FROM json_each(NEW.tasks));
END;
