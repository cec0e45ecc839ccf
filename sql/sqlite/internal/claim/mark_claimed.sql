-- sqlq_mark_claimed(process_id, seq, rank, job_ids, needs_keys): claims jobs that take no place and free no unique key.
-- SQLite: it also serves the jobs that are claimed only to have their keys computed, and counts all in sqlq_scratch.taken.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_mark_claimed;
CREATE VIEW sqlq_mark_claimed (process_id, seq, rank, job_ids, needs_keys) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_mark_claimed_call INSTEAD OF INSERT ON sqlq_mark_claimed
WHEN NEW.job_ids <> '[]'
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = NEW.process_id, claim_seq = NEW.seq, claim_rank = NEW.rank,
        attempts = attempts + 1, started_at = (SELECT now FROM sqlq_clock), needs_keys = NEW.needs_keys
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
    UPDATE sqlq_scratch SET taken = taken + json_array_length(NEW.job_ids);
END;
