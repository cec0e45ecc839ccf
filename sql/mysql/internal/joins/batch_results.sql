-- The view sqlq_batch_results: what a join gives for a batch that has succeeded. It is a JSON object with the batch's
-- "args" and "meta" as text, its "total" of members, and "created_at" and "finished_at" as seconds since 1970.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_batch_results AS
SELECT j.id, CAST(JSON_OBJECT(
           'args', j.args, 'meta', j.meta, 'total', c.total, 'created_at', TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.created_at) / 1e6,
           'finished_at', TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.finished_at) / 1e6) AS CHAR CHARSET utf8mb4) COLLATE utf8mb4_bin AS batch
FROM sqlq_job_rows j FORCE INDEX (PRIMARY) STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = j.id WHERE j.state = 'finished';
