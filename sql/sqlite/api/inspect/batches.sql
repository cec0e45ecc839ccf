-- The view sqlq_batches: the progress of every kept batch. Times are UTC.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_batches;
CREATE VIEW sqlq_batches AS
SELECT c.id, j.state, c.total, c.total - c.finished - c.failed - c.cancelled AS pending, c.finished, c.failed, c.cancelled,
       j.args, j.created_at, j.finished_at
FROM sqlq_batch_counts c CROSS JOIN sqlq_jobs j ON j.id = c.id;
