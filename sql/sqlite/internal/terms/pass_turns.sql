-- sqlq_pass_turns(order_key, now): where no job has an order key's turn, the first in line gets it. That one goes on to
-- whatever else it waits for: its parents, its time or a worker.
-- SQLite: it is given one key, by whatever may have freed its turn.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pass_turns;
CREATE VIEW sqlq_pass_turns (order_key, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_pass_turns_call INSTEAD OF INSERT ON sqlq_pass_turns
WHEN NEW.order_key IS NOT NULL
BEGIN
    INSERT INTO sqlq_look_at_head
    SELECT NEW.order_key WHERE EXISTS (SELECT 1 FROM sqlq_edges) OR EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'debounce');
    UPDATE sqlq_job_rows
    SET place = 0, state = iif(wait_kind = 'order', iif(run_at > NEW.now, 'scheduled', 'ready'), state),
        due_at = iif(wait_kind = 'order' AND run_at > NEW.now, run_at, due_at),
        wait_kind = nullif(wait_kind, 'order'), waits_on = iif(wait_kind = 'order', NULL, waits_on)
    WHERE (+place > 0 OR +wait_kind = 'order') AND id = (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE order_key = NEW.order_key AND place IS NOT NULL
        ORDER BY place, place_offset LIMIT 1);
END;

-- The first in line may have to give way to a parent or a handler, and a debounced job with steps is held until it has its turn.
DROP VIEW IF EXISTS sqlq_look_at_head;
CREATE VIEW sqlq_look_at_head (order_key) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_look_at_head_call INSTEAD OF INSERT ON sqlq_look_at_head
BEGIN
    INSERT INTO sqlq_yield_turns VALUES (NEW.order_key);
    INSERT INTO sqlq_pass_failures
    SELECT id, order_key FROM sqlq_job_rows WHERE +state = 'failed' AND id = (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE order_key = NEW.order_key AND place IS NOT NULL ORDER BY place, place_offset LIMIT 1);
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT 'debounce', id FROM sqlq_job_rows WHERE +wait_kind = 'debounce' AND is_long AND +place > 0 AND id = (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE order_key = NEW.order_key AND place IS NOT NULL ORDER BY place, place_offset LIMIT 1);
END;
