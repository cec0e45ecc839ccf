-- sqlq_claim_suspects(process_id, seq, idle, start_within): claims up to idle of the jobs that sqlq_open_suspects gives and
-- sqlq_task_filter allows, those of the largest groups first.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a busy
-- gate would never let it through.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_claim_suspects;
CREATE VIEW sqlq_claim_suspects (process_id, seq, idle, start_within) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_suspects_call INSTEAD OF INSERT ON sqlq_claim_suspects
WHEN NEW.idle > 0 AND EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'suspect')
BEGIN
    UPDATE sqlq_scratch SET taken = 0;
    INSERT INTO sqlq_claim_one_suspect
    SELECT NEW.process_id, NEW.seq, min(NEW.idle, s.room), NEW.start_within, s.job_id FROM sqlq_open_suspects s CROSS JOIN sqlq_scratch
    WHERE s.process_id = NEW.process_id AND (tasks IS NULL OR (s.task IN (SELECT value FROM json_each(tasks))) = is_listed)
    ORDER BY s.room DESC, s.priority, s.job_id LIMIT NEW.idle + 100;
END;

DROP VIEW IF EXISTS sqlq_claim_one_suspect;
CREATE VIEW sqlq_claim_one_suspect (process_id, seq, room, start_within, job_id) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_claim_one_suspect_call INSTEAD OF INSERT ON sqlq_claim_one_suspect
WHEN (SELECT taken FROM sqlq_scratch) < NEW.room
 AND (SELECT expires_at <= now + coalesce(NEW.start_within, 0) FROM sqlq_job_rows, sqlq_clock WHERE id = NEW.job_id) IS NOT TRUE
BEGIN
    UPDATE sqlq_slots SET job_id = NULL, expires_at = 0
    WHERE job_id = 0 AND gate IN (SELECT gate FROM sqlq_job_gates WHERE id = NEW.job_id);
    INSERT INTO sqlq_admit_jobs VALUES (json_array(NEW.job_id), 1, 1, NEW.start_within);
    INSERT INTO sqlq_start_jobs SELECT NEW.process_id, NEW.seq, 0, starting, NEW.start_within FROM sqlq_scratch;
    INSERT INTO sqlq_mark_claimed SELECT NEW.process_id, NEW.seq, 0, unkeyed, 1 FROM sqlq_scratch;
    INSERT INTO sqlq_slots (job_id, gate, expires_at) SELECT 0, value, now + 3 FROM sqlq_clock, sqlq_scratch, json_each(stopped);
    UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = coalesce(suspect_group, 1)
    WHERE id = NEW.job_id AND +state = 'claimed';
    UPDATE sqlq_processes SET suspect_id = NEW.job_id
    WHERE id = (SELECT process_id FROM sqlq_job_rows WHERE id = NEW.job_id);
END;
