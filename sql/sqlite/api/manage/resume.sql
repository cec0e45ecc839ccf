-- sqlq_resume(queue): lets workers claim from the queue again. Safe to repeat.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_resume;
CREATE VIEW sqlq_resume (queue) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_resume_call INSTEAD OF INSERT ON sqlq_resume
BEGIN
    DELETE FROM sqlq_pauses WHERE queue = NEW.queue;
END;

-- statement: write
INSERT INTO sqlq_resume (queue) VALUES (:queue);
