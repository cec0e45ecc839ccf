-- sqlq_rank_in_laps(process_id, seq): orders one call's claims so that their fair keys take turns among them too.
-- SQLite: it rewrites their claim_rank.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_rank_in_laps;
CREATE VIEW sqlq_rank_in_laps (process_id, seq) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_rank_in_laps_call INSTEAD OF INSERT ON sqlq_rank_in_laps
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows WHERE process_id = NEW.process_id AND claim_seq = NEW.seq
             GROUP BY fair_key HAVING count(*) > 1 AND count(*) < (
                 SELECT count(*) FROM sqlq_job_rows WHERE process_id = NEW.process_id AND claim_seq = NEW.seq))
BEGIN
    UPDATE sqlq_job_rows SET claim_rank = ranked.rank FROM (
        SELECT id, row_number() OVER (ORDER BY claim_rank, priority, lap, id) AS rank FROM (
            SELECT id, claim_rank, priority, iif(max(fair_key) OVER (PARTITION BY queue, priority) = '', 1,
                       row_number() OVER (PARTITION BY queue, priority, fair_key ORDER BY id)) AS lap
            FROM sqlq_job_rows WHERE process_id = NEW.process_id AND claim_seq = NEW.seq)) ranked
    WHERE sqlq_job_rows.id = ranked.id;
END;
