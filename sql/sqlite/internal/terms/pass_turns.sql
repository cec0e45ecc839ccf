-- sqlq_pass_turns(order_key, now): where no job has an order key's turn, the first in line gets it. That one goes on to
-- whatever else it waits for: its parents, its time or a worker.
-- SQLite: it is given one key, by whatever may have freed its turn.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pass_turns;
CREATE VIEW sqlq_pass_turns (order_key, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_pass_turns_call INSTEAD OF INSERT ON sqlq_pass_turns
WHEN NEW.order_key IS NOT NULL
BEGIN
    INSERT INTO sqlq_yield_turns SELECT NEW.order_key FROM sqlq_edges LIMIT 1;
    INSERT INTO sqlq_pass_failures
    SELECT id, order_key FROM (
        SELECT id, order_key, state FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order
        WHERE EXISTS (SELECT 1 FROM sqlq_edges) AND order_key = NEW.order_key AND place IS NOT NULL ORDER BY place, place_offset LIMIT 1)
    WHERE state = 'failed';
    UPDATE sqlq_job_rows
    SET place = 0, state = iif(wait_kind = 'order', iif(run_at > NEW.now, 'scheduled', 'ready'), state),
        due_at = iif(wait_kind = 'order' AND run_at > NEW.now, run_at, due_at),
        wait_kind = nullif(wait_kind, 'order'), waits_on = iif(wait_kind = 'order', NULL, waits_on)
    WHERE (+place > 0 OR +wait_kind = 'order') AND id = (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE order_key = NEW.order_key AND place IS NOT NULL
        ORDER BY place, place_offset LIMIT 1);
END;
