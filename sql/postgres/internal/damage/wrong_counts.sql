-- sqlq_wrong_counts(): a row for each unfinished batch whose counts disagree with its members, or which has none left
-- to wait for and no note to end it. failed and cancelled are what must be added to those counts. A member that is gone
-- counts as cancelled, unless it had ended. Where too many have ended, the failures are lowered first.
-- PostgreSQL: as a view, it would keep sqlq_batches from being dropped.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_wrong_counts() RETURNS TABLE (id bigint, failed bigint, cancelled bigint) LANGUAGE sql STABLE AS $$
    SELECT id, failed, uncounted - failed AS cancelled FROM (
        SELECT id, uncounted, least(greatest(uncounted, kept_failed - failed), 0) AS failed FROM (
            SELECT b.id, b.state, b.pending, b.failed, b.pending - kept.pending AS uncounted, kept.failed AS kept_failed FROM (
                SELECT c.id, count(CASE WHEN j.state NOT IN ('finished', 'failed', 'cancelled') THEN 1 END) AS pending,
                       count(CASE j.state WHEN 'failed' THEN 1 END) AS failed
                FROM sqlq_batch_counts c JOIN sqlq_job_rows batch ON batch.id = c.id AND batch.state <> 'finished'
                LEFT JOIN sqlq_members m ON m.batch_id = c.id LEFT JOIN sqlq_job_rows j ON j.id = m.job_id GROUP BY c.id) kept
            JOIN sqlq_batches b ON b.id = kept.id) counted
        WHERE uncounted <> 0 OR (state = 'blocked' AND pending = 0 AND id NOT IN (SELECT subject_id FROM sqlq_notes))) wrong
$$;
