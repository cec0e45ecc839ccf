-- The view sqlq_batches: the progress of every kept batch. Times are UTC.
-- PostgreSQL: it includes the changes that are still in notes.
-- Locks: none.
CREATE OR REPLACE VIEW sqlq_batches AS
SELECT c.id, j.state, counts.total, counts.total - counts.finished - counts.failed - counts.cancelled AS pending,
       counts.finished, counts.failed, counts.cancelled, j.args, j.created_at, j.finished_at
FROM sqlq_batch_counts c,
LATERAL (SELECT state, args, created_at, finished_at FROM sqlq_job_rows WHERE id = c.id
         UNION ALL SELECT 'finished', args, created_at, finished_at FROM sqlq_finished_rows WHERE id = c.id LIMIT 1) j,
LATERAL (SELECT c.total + coalesce(sum(n.total), 0) AS total, c.finished + coalesce(sum(n.finished), 0) AS finished,
                c.failed + coalesce(sum(n.failed), 0) AS failed, c.cancelled + coalesce(sum(n.cancelled), 0) AS cancelled
         FROM sqlq_notes n WHERE n.subject_id = c.id) counts;
