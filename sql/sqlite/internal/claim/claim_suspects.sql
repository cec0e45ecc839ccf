-- sqlq_claim_suspects(process_id, seq, idle): claims up to idle of the jobs that sqlq_next_suspect and
-- sqlq_task_filter allow, those of the largest groups first.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a
-- busy gate would never let it through.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_claim_suspects;
CREATE VIEW sqlq_claim_suspects (process_id, seq, idle) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_suspects_call INSTEAD OF INSERT ON sqlq_claim_suspects
WHEN NEW.idle > 0 AND EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'suspect')
BEGIN
    UPDATE sqlq_scratch SET taken = 0;
    INSERT INTO sqlq_claim_one_suspect
    SELECT NEW.process_id, NEW.seq, min(NEW.idle, s.room), s.job_id, g.needs_keys, json_array(g.own_gate, g.limit_gate, g.rate_gate)
    FROM sqlq_next_suspect s CROSS JOIN sqlq_job_gates g ON g.id = s.job_id CROSS JOIN sqlq_scratch
    WHERE s.process_id = NEW.process_id AND (tasks IS NULL OR (s.task IN (SELECT value FROM json_each(tasks))) = is_listed)
    ORDER BY s.room DESC, s.priority, s.job_id LIMIT NEW.idle + 100;
END;

DROP VIEW IF EXISTS sqlq_claim_one_suspect;
CREATE VIEW sqlq_claim_one_suspect (process_id, seq, room, job_id, needs_keys, gates) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_one_suspect_call INSTEAD OF INSERT ON sqlq_claim_one_suspect
WHEN (SELECT taken FROM sqlq_scratch) < NEW.room
BEGIN
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, 0, json_array(NEW.job_id), 1 WHERE NEW.needs_keys;
    UPDATE sqlq_slots SET job_id = NULL, expires_at = 0
    WHERE NOT NEW.needs_keys AND job_id = 0 AND gate IN (SELECT value FROM json_each(NEW.gates));
    INSERT INTO sqlq_admit SELECT NEW.process_id, NEW.seq, 0, NEW.job_id WHERE NOT NEW.needs_keys;
    UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = coalesce(suspect_group, 1)
    WHERE id = NEW.job_id AND +state = 'claimed';
    INSERT INTO sqlq_slots (job_id, gate, expires_at)
    SELECT DISTINCT 0, value, now + 3 FROM sqlq_clock, json_each(NEW.gates)
    WHERE value IS NOT NULL AND (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id) IS NULL;
    UPDATE sqlq_processes SET suspect_id = NEW.job_id
    WHERE id = (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id);
END;
