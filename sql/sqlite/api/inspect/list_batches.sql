-- list_batches(low_id, high_id, page_size): a page of the rows of sqlq_batches whose ids are in a range, ends included,
-- newest first, with times as seconds since 1970.
-- Locks: none.

-- statement: read
SELECT b.id, b.state, b.total, b.pending, b.finished, b.failed, b.cancelled, b.args, j.created_at, j.finished_at
FROM sqlq_batches b CROSS JOIN sqlq_job_rows j ON j.id = b.id WHERE b.id BETWEEN :low_id AND :high_id
ORDER BY b.id DESC LIMIT :page_size;
