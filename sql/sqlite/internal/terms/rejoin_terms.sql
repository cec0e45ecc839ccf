-- sqlq_rejoin_terms(job_id, order_key): puts jobs that have given up their positions, such as those about to reopen, last in
-- their orders. One that a parent had cancelled returns to the position of its enqueue, so the others go behind every id.
-- SQLite: it is given one job, and the caller passes the turn.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_rejoin_terms;
CREATE VIEW sqlq_rejoin_terms (job_id, order_key) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_rejoin_terms_call INSTEAD OF INSERT ON sqlq_rejoin_terms
BEGIN
    UPDATE sqlq_job_rows SET (place, place_offset) = (
        SELECT iif(wait_kind = 'retry', NEW.job_id, max((SELECT max(id) FROM sqlq_job_rows), coalesce(last.place, 0))),
               iif(wait_kind = 'retry', 0, coalesce(last.place_offset, 0) + 1)
        FROM (SELECT 1) LEFT JOIN (
            SELECT place, place_offset FROM sqlq_job_rows INDEXED BY sqlq_jobs_in_order WHERE order_key = NEW.order_key AND place IS NOT NULL
            ORDER BY place DESC, place_offset DESC LIMIT 1) last)
    WHERE id = NEW.job_id;
END;
