-- The view sqlq_batches: the progress of every kept batch. Times are UTC.
-- MySQL: it includes the changes that are still in notes. Without MERGE, Oracle's MySQL would work out every batch before it
-- gave a page of them, because of the subqueries.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE VIEW sqlq_batches AS
SELECT c.id, j.state,
       CAST(c.total + COALESCE((SELECT SUM(n.total) FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = c.id), 0) AS SIGNED) AS total,
       CAST(c.total - c.finished - c.failed - c.cancelled + COALESCE((
           SELECT SUM(n.total - n.finished - n.failed - n.cancelled) FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = c.id), 0)
           AS SIGNED) AS pending,
       CAST(c.finished + COALESCE((SELECT SUM(n.finished) FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = c.id), 0) AS SIGNED) AS finished,
       CAST(c.failed + COALESCE((SELECT SUM(n.failed) FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = c.id), 0) AS SIGNED) AS failed,
       CAST(c.cancelled + COALESCE((SELECT SUM(n.cancelled) FROM sqlq_notes n FORCE INDEX (by_subject) WHERE n.subject_id = c.id), 0) AS SIGNED) AS cancelled,
       j.args, j.created_at, j.finished_at
FROM sqlq_batch_counts c STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = c.id;
