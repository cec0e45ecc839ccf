-- sqlq_start_jobs(process_id, seq, rank, job_ids, start_within): claims admitted jobs. They take their places at their
-- gates, and free their unique keys.
-- A place is held for start_within longer, since the job's code may start that much later. A rate's window is always a
-- little longer, for a worker that promises no such time.
-- SQLite: it counts them in sqlq_scratch.taken.
-- Locks: the write lock.

-- Takes places at a rate, in one row, for jobs that have just been claimed.
DROP VIEW IF EXISTS sqlq_count_starts;
CREATE VIEW sqlq_count_starts (job_id, gate, expires_at, places) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_count_starts_call INSTEAD OF INSERT ON sqlq_count_starts
BEGIN
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places) VALUES (NEW.job_id, NEW.gate, NEW.expires_at, NEW.places);
    INSERT INTO sqlq_merge_rate_slots SELECT NEW.gate, now, last_insert_rowid() FROM sqlq_clock
    WHERE (SELECT count(*) FROM sqlq_slots WHERE gate = NEW.gate) > (SELECT slots_per_rate FROM sqlq_size_limits);
END;

DROP VIEW IF EXISTS sqlq_start_jobs;
CREATE VIEW sqlq_start_jobs (process_id, seq, rank, job_ids, start_within) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_start_jobs_call INSTEAD OF INSERT ON sqlq_start_jobs
WHEN NEW.job_ids <> '[]'
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = NEW.process_id, claim_seq = NEW.seq, claim_rank = NEW.rank,
        attempts = attempts + 1, started_at = (SELECT now FROM sqlq_clock), freed_key = unique_key, unique_key = NULL,
        (holds_slot, rate_gate, rate_until) = (
            SELECT coalesce(r.own_key, r.limit_key, r.hold_gate) IS NOT NULL, 'rate:' || r.rate_key,
                   (SELECT now FROM sqlq_clock) + coalesce(c.per, r.rate_per) + max(coalesce(NEW.start_within, 0), min(coalesce(c.per, r.rate_per) * 0.02, 0.1))
            FROM sqlq_job_rules r LEFT JOIN sqlq_capacities c ON c.gate = 'rate:' || r.rate_key WHERE r.id = sqlq_job_rows.id)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
    UPDATE sqlq_scratch SET taken = taken + json_array_length(NEW.job_ids);
    INSERT INTO sqlq_slots (job_id, gate, expires_at)
    SELECT g.id, g.gate, (SELECT now FROM sqlq_clock) + g.lasts + coalesce(NEW.start_within, 0)
    FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_gates g ON g.id = given.value
    WHERE coalesce(g.own_key, g.limit_key, g.hold_gate) IS NOT NULL AND NOT g.is_rate;
    INSERT INTO sqlq_count_starts
    SELECT min(j.id), j.rate_gate, j.rate_until, count(*)
    FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
    WHERE j.rate_gate IS NOT NULL GROUP BY j.rate_gate, j.rate_until;
END;
