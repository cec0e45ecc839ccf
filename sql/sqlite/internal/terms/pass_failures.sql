-- sqlq_pass_failures(failed_id, order_key): lets a handler pass the failure that holds its order. A handler is a job in that line
-- which its parents have let run, and which came after the failed job or a batch that encloses it. It gets the turn. The
-- failed job returns to the position of its enqueue, and so holds the order again afterwards.
-- SQLite: it is given a failed job that is first in its line, and leaves the handler there for sqlq_pass_turns.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pass_failures;
CREATE VIEW sqlq_pass_failures (failed_id, order_key) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_pass_failures_call INSTEAD OF INSERT ON sqlq_pass_failures
BEGIN
    UPDATE sqlq_job_rows SET place = iif(id = NEW.failed_id, id, 0), place_offset = 0 WHERE id IN (
        SELECT value FROM (
            WITH RECURSIVE enclosing (id) AS (
                SELECT NEW.failed_id UNION SELECT id FROM sqlq_aliases WHERE job_id = NEW.failed_id
                UNION SELECT (SELECT j.batch_id FROM sqlq_job_rows j WHERE j.id = enclosing.id) FROM enclosing)
            SELECT min(j.id) AS handler_id FROM enclosing CROSS JOIN sqlq_edges e ON e.parent_id = enclosing.id
            CROSS JOIN sqlq_job_rows j ON j.id = e.job_id WHERE +j.waits_on = 'order:' || NEW.order_key),
            json_each(json_array(NEW.failed_id, handler_id))
        WHERE handler_id IS NOT NULL);
END;
