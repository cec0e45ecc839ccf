-- sqlq_shorten_windows(gate, is_prefix, seconds): has the places at rates end within one such window. gate is one gate's
-- name or, with is_prefix, the start of several, of which those keep their places that have a window of their own.
-- A job that has just been claimed may start a tenth of a second from now, so that is added.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_shorten_windows;
CREATE VIEW sqlq_shorten_windows (gate, is_prefix, seconds) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_shorten_windows_call INSTEAD OF INSERT ON sqlq_shorten_windows
BEGIN
    UPDATE sqlq_slots SET expires_at = min(expires_at, (SELECT now FROM sqlq_clock) + NEW.seconds + 0.1)
    WHERE substr(gate, 1, length(NEW.gate) + (NOT NEW.is_prefix)) = NEW.gate AND job_id > 0
      AND (NOT NEW.is_prefix OR (SELECT per FROM sqlq_capacities c WHERE c.gate = sqlq_slots.gate) IS NULL);
    UPDATE sqlq_job_rows SET rate_until = min(rate_until, (SELECT now FROM sqlq_clock) + NEW.seconds + 0.1)
    WHERE process_id IS NOT NULL AND substr(rate_gate, 1, length(NEW.gate) + (NOT NEW.is_prefix)) = NEW.gate
      AND (NOT NEW.is_prefix OR (SELECT per FROM sqlq_capacities c WHERE c.gate = rate_gate) IS NULL);
END;
