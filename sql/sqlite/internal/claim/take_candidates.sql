-- sqlq_take_candidates(process_id, seq, rank, idle, start_within): claims those of a round's candidates that may start, up
-- to wanted, and parks those that a gate stops. It passes over a job that could not start before it expires. Candidates are
-- plain if none has a gate, a unique key or a reason not to be read ahead, and those need no admission. ends is as
-- sqlq_admit_jobs gives it.
-- SQLite: the candidates, wanted, ends and the counts are in sqlq_scratch.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_take_candidates;
CREATE VIEW sqlq_take_candidates (process_id, seq, rank, idle, start_within) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_take_candidates_call INSTEAD OF INSERT ON sqlq_take_candidates
BEGIN
    INSERT INTO sqlq_drop_expiring SELECT now + coalesce(NEW.start_within, 0) FROM sqlq_clock;
    -- The reply says whether all the candidates are plain, and so can be claimed in one statement.
    UPDATE sqlq_scratch SET seen = seen + json_array_length(candidates), reply = json_array_length(candidates) <= wanted - taken AND NOT EXISTS (
        SELECT 1 FROM json_each(candidates) c CROSS JOIN sqlq_job_rules r ON r.id = c.value
        WHERE NOT r.is_harmless OR r.rerun_interrupted IS 0 OR coalesce(r.unique_key, r.own_key, r.limit_to, r.rate_to, r.hold_gate) IS NOT NULL
           OR (NEW.start_within IS NULL AND r.expires_at IS NOT NULL));
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, NEW.rank, candidates, 0 FROM sqlq_scratch WHERE reply;

    INSERT INTO sqlq_admit_jobs SELECT candidates, NEW.idle - taken, wanted - taken, NEW.start_within FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_start_jobs SELECT NEW.process_id, NEW.seq, NEW.rank, starting, NEW.start_within FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, NEW.rank, unkeyed, 1 FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_park_jobs SELECT stopped FROM sqlq_scratch WHERE NOT reply;
END;

-- Leaves out the candidates that could not start before they expire, and cancels those whose time has passed.
DROP VIEW IF EXISTS sqlq_drop_expiring;
CREATE VIEW sqlq_drop_expiring (start_by) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_drop_expiring_call INSTEAD OF INSERT ON sqlq_drop_expiring
WHEN EXISTS (SELECT 1 FROM sqlq_expiring WHERE expires_at <= NEW.start_by)
BEGIN
    INSERT INTO sqlq_expire_jobs
    SELECT json_group_array(j.id) FROM sqlq_scratch, json_each(candidates) c CROSS JOIN sqlq_job_rows j ON j.id = c.value
    WHERE +j.expires_at <= (SELECT now FROM sqlq_clock);
    UPDATE sqlq_scratch SET (candidates, is_cut, seen) = (
        SELECT json_group_array(id) FILTER (WHERE NOT is_late), is_cut OR total(is_late), seen + total(is_late) FROM (
            SELECT j.id, +j.state <> 'ready' OR (+j.expires_at <= NEW.start_by) IS TRUE AS is_late
            FROM json_each(candidates) c CROSS JOIN sqlq_job_rows j ON j.id = c.value));
END;
