-- The view sqlq_received: the value with which a receive or a receive_any ends now, or else null. For a
-- receive that is the payload of its first signal, and for the other, [name, payload] of the first among its signals.
-- SQLite: it has a row for each of those steps that waits.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_received;
CREATE VIEW sqlq_received AS
SELECT s.job_id, s.name, s.due_at, iif(
           s.kind = 'receive', (SELECT sent.payload FROM sqlq_signals sent WHERE sent.job_id = s.job_id AND sent.name = s.name), (
               SELECT '[' || json_quote(sent.name) || ',' || sent.payload || ']'
               FROM json_each(s.value) awaited CROSS JOIN sqlq_signals sent ON sent.job_id = s.job_id AND sent.name = awaited.value
               ORDER BY sent.rowid LIMIT 1)) AS received
FROM sqlq_steps s WHERE s.kind IN ('receive', 'receive_any') AND s.state = 'waiting';
