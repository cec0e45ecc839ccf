-- sqlq_mark_claimed(process_id, seq, rank, job_ids, needs_keys): marks the jobs in a JSON array as claimed by this call,
-- and counts them in sqlq_scratch.taken.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_mark_claimed;
CREATE VIEW sqlq_mark_claimed (process_id, seq, rank, job_ids, needs_keys) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_mark_claimed_call INSTEAD OF INSERT ON sqlq_mark_claimed
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = NEW.process_id, claim_seq = NEW.seq, claim_rank = NEW.rank,
        attempts = attempts + 1, started_at = (SELECT now FROM sqlq_clock), needs_keys = NEW.needs_keys,
        unique_key = iif(NEW.needs_keys, unique_key, NULL)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
    UPDATE sqlq_scratch SET taken = taken + json_array_length(NEW.job_ids);
END;
