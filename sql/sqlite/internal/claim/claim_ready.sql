-- sqlq_claim_ready(process_id, seq, idle, ahead): claims ready jobs in the order of the worker's queue patterns.
-- Any job can be among the first `idle`. Reading ahead ends at the first job that would have to start at once.
-- Jobs at a full gate become its waiters, up to 1,000 a call; the rest are read past.
-- Locks: the write lock. Triggers have no loops: each loop here is an insert of many rows into a view.
DROP VIEW IF EXISTS sqlq_claim_ready;
CREATE VIEW sqlq_claim_ready (process_id, seq, idle, ahead) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_ready_call INSTEAD OF INSERT ON sqlq_claim_ready
WHEN NEW.idle + NEW.ahead > 0 AND (SELECT suspect_id IS NULL AND suspects IS NOT 'only' FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    UPDATE sqlq_scratch SET wanted = NEW.idle + NEW.ahead, taken = 0, parked = 0, closed_keys = NULL, refused_signature = NULL;
    INSERT INTO sqlq_claim_pattern
    SELECT NEW.process_id, NEW.seq, NEW.idle, position, first_name, last_name, min_priority, max_priority
    FROM sqlq_serves WHERE process_id = NEW.process_id ORDER BY position;
    UPDATE sqlq_scratch SET candidates = NULL;
END;

DROP VIEW IF EXISTS sqlq_claim_pattern;
CREATE VIEW sqlq_claim_pattern (process_id, seq, idle, rank, first_name, last_name, min_priority, max_priority) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_pattern_call INSTEAD OF INSERT ON sqlq_claim_pattern
WHEN (SELECT taken < wanted FROM sqlq_scratch)
BEGIN
    UPDATE sqlq_scratch SET after_priority = NEW.min_priority, after_id = 0, passed = 0;
    INSERT INTO sqlq_claim_round
    SELECT NEW.process_id, NEW.seq, NEW.idle, NEW.rank, NEW.first_name, NEW.last_name, NEW.max_priority
    FROM json_each('[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32]');
END;

DROP VIEW IF EXISTS sqlq_claim_round;
CREATE VIEW sqlq_claim_round (process_id, seq, idle, rank, first_name, last_name, max_priority) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_round_call INSTEAD OF INSERT ON sqlq_claim_round
WHEN (SELECT taken < wanted AND after_id IS NOT NULL FROM sqlq_scratch)
BEGIN
    -- Each round reads more for every job passed over, so a backlog that can't be claimed takes few rounds.
    INSERT INTO sqlq_find_candidates
    SELECT NEW.first_name, NEW.last_name, NEW.max_priority, after_priority, after_id, closed_keys, tasks, is_listed,
           wanted - taken + min(3 * passed, 500)
    FROM sqlq_scratch;
    UPDATE sqlq_scratch
    SET after_priority = (SELECT priority FROM sqlq_job_rows WHERE id = candidates ->> '$[#-1]'),
        after_id = iif(json_array_length(candidates) < wanted - taken + min(3 * passed, 500), NULL, candidates ->> '$[#-1]'),
        passed = passed + json_array_length(candidates) + taken,
        -- The reply says whether all the candidates are plain, and so can be claimed in one statement.
        reply = json_array_length(candidates) <= wanted - taken AND NOT EXISTS (
            SELECT 1 FROM json_each(candidates) c CROSS JOIN sqlq_job_gates g ON g.id = c.value WHERE g.special);
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, NEW.rank, candidates, 0 FROM sqlq_scratch WHERE reply;
    INSERT INTO sqlq_claim_job
    SELECT NEW.process_id, NEW.seq, NEW.idle, NEW.rank, g.id, g.special, g.needs_keys, g.harmless, g.signature
    FROM sqlq_scratch s CROSS JOIN json_each(s.candidates) c CROSS JOIN sqlq_job_gates g ON g.id = c.value
    WHERE NOT s.reply;
    UPDATE sqlq_scratch SET passed = passed - taken;
END;

DROP VIEW IF EXISTS sqlq_claim_job;
CREATE VIEW sqlq_claim_job (process_id, seq, idle, rank, job_id, special, needs_keys, harmless, signature) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_job_call INSTEAD OF INSERT ON sqlq_claim_job
WHEN (SELECT taken < wanted FROM sqlq_scratch)
BEGIN
    UPDATE sqlq_scratch SET reply = CASE
        WHEN NOT NEW.special OR NEW.needs_keys AND (NEW.harmless OR taken < NEW.idle) THEN 'start'
        WHEN taken >= NEW.idle THEN 'stop'
        -- A job with the signature that was just refused gets the same verdict, without asking again.
        WHEN NEW.signature IS refused_signature THEN 'refused'
        ELSE 'ask' END;
    INSERT INTO sqlq_mark_claimed
    SELECT NEW.process_id, NEW.seq, NEW.rank, json_array(NEW.job_id), NEW.needs_keys FROM sqlq_scratch WHERE reply = 'start';
    INSERT INTO sqlq_admit SELECT NEW.process_id, NEW.seq, NEW.rank, NEW.job_id FROM sqlq_scratch WHERE reply = 'ask';
    INSERT INTO sqlq_park
    SELECT NEW.job_id, refused_at FROM sqlq_scratch
    WHERE reply IN ('ask', 'refused') AND refused_at IS NOT NULL AND parked < 1000;
    UPDATE sqlq_scratch SET wanted = taken WHERE reply = 'stop';
    UPDATE sqlq_scratch
    SET refused_signature = iif(refused_at IS NULL, NULL, NEW.signature), parked = parked + (refused_at IS NOT NULL),
        closed_keys = iif(refused_at IS NULL OR parked < 1000 OR (reply = 'refused' AND parked > 1000), closed_keys,
            json_insert(coalesce(closed_keys, '[]'), '$[#]', substr(refused_at, instr(refused_at, ':') + 1)))
    WHERE reply IN ('ask', 'refused');
END;
