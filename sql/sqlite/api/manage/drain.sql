-- sqlq_drain(process_id): has a process and its children claim no more, for as long as they stay registered. Children
-- that register later claim nothing either. Their jobs go on, and their outcomes are recorded. Safe to repeat.
-- Each of their patterns becomes a range that holds no queue's name, so claims and peeks need no test of their own.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_drain;
CREATE VIEW sqlq_drain (process_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_drain_call INSTEAD OF INSERT ON sqlq_drain
BEGIN
    UPDATE sqlq_processes SET is_draining = 1 WHERE NEW.process_id IN (id, supervisor_id);
    SELECT RAISE(ABORT, 'sqlq: no process has this id') WHERE changes() = 0;
    UPDATE sqlq_process_queues SET first_name = '', last_name = ''
    WHERE process_id IN (SELECT id FROM sqlq_processes WHERE NEW.process_id IN (id, supervisor_id));
END;

-- statement: write
INSERT INTO sqlq_drain (process_id) VALUES (:process_id);
