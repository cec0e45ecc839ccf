-- sqlq_claim_ready(process_id, seq, idle, ahead, start_within): claims ready jobs in the order of the worker's queue
-- patterns: up to idle to start now, and up to ahead more. Each round finds the next candidates and takes them.
-- Jobs with gates or unique keys are read ahead only for a worker that starts or hands back each within start_within.
-- A call passes over about 1,000 jobs at most, or 10,000 while it has claimed none, and leaves the rest to the next.
-- SQLite: triggers have no loops, so each loop here is an insert of many rows into a view.
-- Locks: the write lock.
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
    UPDATE sqlq_scratch SET candidates = NULL, rotated = NULL, oldest = NULL, starting = NULL, unkeyed = NULL, stopped = NULL;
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
    UPDATE sqlq_scratch SET asked = wanted - taken + min(3 * (seen - taken), 1000), ends = NULL, rotated = NULL, oldest = NULL, is_cut = 0;
    INSERT INTO sqlq_find_candidates
    SELECT NEW.first_name, NEW.last_name, NEW.max_priority, after_priority, after_id, tasks, is_listed, asked FROM sqlq_scratch;
    INSERT INTO sqlq_take_candidates SELECT NEW.process_id, NEW.seq, NEW.rank, NEW.idle, NEW.start_within
    WHERE NOT EXISTS (SELECT 1 FROM sqlq_fairness WHERE is_used);
    INSERT INTO sqlq_take_in_turns VALUES (NEW.process_id, NEW.seq, NEW.rank, NEW.idle, NEW.start_within);
    UPDATE sqlq_scratch SET ends = 'round' WHERE ends IS NULL AND is_cut;

    -- After a round that ended early, the next starts from the same job, where the decided jobs are now gone.
    -- A rotation takes other jobs than those found, so it leaves no id to go on from.
    UPDATE sqlq_scratch
    SET after_priority = (SELECT priority FROM sqlq_job_rows WHERE id = candidates ->> '$[#-1]'),
        after_id = iif(json_array_length(candidates) < asked, NULL, iif(rotated IS NULL, candidates ->> '$[#-1]', 0)),
        skips = skips + (seen - taken >= 500)
    WHERE ends IS NULL AND taken < wanted;
    INSERT INTO sqlq_skip_backlog SELECT after_id FROM sqlq_scratch WHERE ends IS NULL AND taken < wanted AND skips = 1;
    UPDATE sqlq_scratch SET ends = 'claim'
    WHERE after_id IS NOT NULL AND (ends IS NOT NULL OR skips > 1) AND seen - taken >= iif(taken = 0, 10000, 1000);
END;
