-- The view sqlq_batch_results: what a join gives for a batch that has succeeded. It is a JSON object with the batch's
-- "args" and "meta" as text, its "total" of members, and "created_at" and "finished_at" as seconds since 1970.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_batch_results;
CREATE VIEW sqlq_batch_results AS
SELECT j.id, json_object('args', j.args, 'meta', j.meta, 'total', c.total, 'created_at', j.created_at, 'finished_at', j.finished_at) AS batch
FROM sqlq_batch_counts c CROSS JOIN sqlq_job_rows j ON j.id = c.id WHERE +j.state = 'finished';
