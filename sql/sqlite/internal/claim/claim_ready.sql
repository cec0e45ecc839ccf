-- sqlq_claim_ready(process_id, seq, idle, ahead, start_within): claims ready jobs in the order of the worker's
-- queue patterns: up to idle to start now, and up to ahead more.
-- Each round chooses the next candidates, admits them, claims those that may start, and parks the rest.
-- Jobs with gates or unique keys are read ahead only for a worker that starts or hands back each within start_within.
-- A call passes over about 1,000 jobs at most, or 10,000 while it has claimed none, and leaves the rest to the next.
-- Locks: the write lock. Triggers have no loops: each loop here is an insert of many rows into a view.
DROP VIEW IF EXISTS sqlq_claim_ready;
CREATE VIEW sqlq_claim_ready (process_id, seq, idle, ahead, start_within) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_ready_call INSTEAD OF INSERT ON sqlq_claim_ready
WHEN NEW.idle + NEW.ahead > 0 AND (SELECT suspect_id IS NULL AND suspects IS NOT 'only' FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    UPDATE sqlq_scratch SET wanted = NEW.idle + NEW.ahead, taken = 0, seen = 0, ends = NULL, skips = 0;
    INSERT INTO sqlq_claim_pattern
    SELECT NEW.process_id, NEW.seq, NEW.idle, NEW.start_within, position, first_name, last_name, min_priority, max_priority
    FROM sqlq_serves WHERE process_id = NEW.process_id ORDER BY position;
    INSERT INTO sqlq_rank_in_laps SELECT id, NEW.seq FROM sqlq_processes WHERE id = NEW.process_id AND fair_cursors IS NOT NULL;
    UPDATE sqlq_scratch SET candidates = NULL, rotated = NULL, starting = NULL, unkeyed = NULL, stopped = NULL;
END;

DROP VIEW IF EXISTS sqlq_claim_pattern;
CREATE VIEW sqlq_claim_pattern (process_id, seq, idle, start_within, rank, first_name, last_name, min_priority, max_priority) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_pattern_call INSTEAD OF INSERT ON sqlq_claim_pattern
WHEN (SELECT taken < wanted AND ends IS NOT 'claim' FROM sqlq_scratch)
BEGIN
    UPDATE sqlq_scratch SET after_priority = NEW.min_priority, after_id = 0;
    INSERT INTO sqlq_claim_round
    SELECT NEW.process_id, NEW.seq, NEW.idle, NEW.start_within, NEW.rank, NEW.first_name, NEW.last_name, NEW.max_priority
    FROM json_each('[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]');
END;

DROP VIEW IF EXISTS sqlq_claim_round;
CREATE VIEW sqlq_claim_round (process_id, seq, idle, start_within, rank, first_name, last_name, max_priority) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_round_call INSTEAD OF INSERT ON sqlq_claim_round
WHEN (SELECT taken < wanted AND ends IS NOT 'claim' AND after_id IS NOT NULL FROM sqlq_scratch)
BEGIN
    -- A round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
    UPDATE sqlq_scratch SET asked = wanted - taken + min(3 * (seen - taken), 1000), ends = NULL, rotated = NULL, is_cut = 0;
    INSERT INTO sqlq_find_candidates
    SELECT NEW.first_name, NEW.last_name, NEW.max_priority, after_priority, after_id, tasks, is_listed, asked FROM sqlq_scratch;
    INSERT INTO sqlq_rotate_candidates VALUES (NEW.process_id);
    INSERT INTO sqlq_drop_expiring SELECT now + coalesce(NEW.start_within, 0) FROM sqlq_clock;
    -- The reply says whether all the candidates are plain, and so can be claimed in one statement.
    UPDATE sqlq_scratch SET seen = seen + json_array_length(candidates), reply = json_array_length(candidates) <= wanted - taken AND NOT EXISTS (
        SELECT 1 FROM json_each(candidates) c CROSS JOIN sqlq_job_rules r ON r.id = c.value
        WHERE NOT r.is_harmless OR r.rerun_interrupted IS 0 OR coalesce(r.unique_key, r.own_key, r.limit_to, r.rate_to) IS NOT NULL
           OR (NEW.start_within IS NULL AND r.expires_at IS NOT NULL));
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, NEW.rank, candidates, 0 FROM sqlq_scratch WHERE reply;

    INSERT INTO sqlq_admit_jobs SELECT candidates, NEW.idle - taken, wanted - taken, NEW.start_within FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_start_jobs SELECT NEW.process_id, NEW.seq, NEW.rank, starting, NEW.start_within FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, NEW.rank, unkeyed, 1 FROM sqlq_scratch WHERE NOT reply;
    INSERT INTO sqlq_park_jobs SELECT stopped FROM sqlq_scratch WHERE NOT reply;

    INSERT INTO sqlq_move_cursors SELECT NEW.process_id, candidates, ends IS NULL AND taken < wanted FROM sqlq_scratch WHERE rotated IS NOT NULL;
    UPDATE sqlq_scratch SET ends = 'round' WHERE ends IS NULL AND is_cut;

    -- After a round that ended early, the next starts from the same place, where the decided jobs are now gone.
    UPDATE sqlq_scratch
    SET after_priority = (SELECT priority FROM sqlq_job_rows WHERE id = candidates ->> '$[#-1]'),
        after_id = iif(json_array_length(candidates) < asked, NULL, candidates ->> '$[#-1]'), skips = skips + (seen - taken >= 500)
    WHERE ends IS NULL AND taken < wanted;
    INSERT INTO sqlq_skip_backlog SELECT after_id FROM sqlq_scratch WHERE ends IS NULL AND taken < wanted AND skips = 1;
    UPDATE sqlq_scratch SET ends = 'claim'
    WHERE after_id IS NOT NULL AND (ends IS NOT NULL OR skips > 1) AND seen - taken >= iif(taken = 0, 10000, 1000);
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
