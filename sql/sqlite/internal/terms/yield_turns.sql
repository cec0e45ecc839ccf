-- sqlq_yield_turns(order_key): a job that is retried, or debounced again, goes last in its order, and may so come to stand
-- behind its own dependent. Where the first in line waits for a parent behind it, that one goes last in turn.
-- SQLite: it moves all such jobs at the head of the line at once.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_yield_turns;
CREATE VIEW sqlq_yield_turns (order_key) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_yield_turns_call INSTEAD OF INSERT ON sqlq_yield_turns
BEGIN
    INSERT INTO sqlq_rejoin_terms
    SELECT id, order_key FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order
    WHERE order_key = NEW.order_key AND place IS NOT NULL AND (place, place_offset) < (
        SELECT place, place_offset FROM sqlq_job_rows j INDEXED BY sqlq_jobs_in_order
        WHERE order_key = NEW.order_key AND place IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM sqlq_job_rows parent NOT INDEXED
            WHERE j.wait_kind = 'after' AND j.waits_on GLOB 'job:*' AND parent.id = CAST(substr(j.waits_on, 5) AS INTEGER)
              AND parent.order_key = j.order_key AND parent.place IS NOT NULL)
        ORDER BY place, place_offset LIMIT 1)
    ORDER BY id;
END;
