-- sqlq_log_change(who, source, what, jobs): adds to the log of changes, and deletes all but its last 10,000 entries. jobs is how
-- many the change reached, or null. who and source are cut to 255 characters, and what to 2,000.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_log_change;
CREATE VIEW sqlq_log_change (who, source, what, jobs) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_log_change_call INSTEAD OF INSERT ON sqlq_log_change
BEGIN
    SELECT RAISE(ABORT, 'sqlq: a change needs its who, source and what') WHERE NEW.who || NEW.source || NEW.what IS NULL;
    INSERT INTO sqlq_changes (changed_at, jobs, who, source, what)
    SELECT now, NEW.jobs, substr(NEW.who, 1, 255), substr(NEW.source, 1, 255), substr(NEW.what, 1, 2000) FROM sqlq_clock;
    DELETE FROM sqlq_changes WHERE id <= (SELECT id FROM sqlq_changes ORDER BY id DESC LIMIT 1 OFFSET 10000);
END;

-- statement: write
INSERT INTO sqlq_log_change (who, source, what, jobs) VALUES (:who, :source, :what, :jobs);
