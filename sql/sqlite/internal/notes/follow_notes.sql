-- sqlq_follow_notes(now): expires jobs, and does the work that changes to jobs have left for later.
-- The first round takes the notes that are due, the urgent ones first. Each later one takes the urgent notes that the last
-- has left, so that a call which ends a member also ends its batch and makes the callback ready.
--   'parent'                      This job has ended or reopened, and dependents may watch it.
--   'dependent'                   This job's parents, or the jobs of its join, have not been looked at.
--   'joins'                       This job is gone, and has children or joins.
--   'count'                       This batch has changed, and may have to end or to reopen.
--   'cancel', 'retry', 'restore'  This is to be done to the batch's members.
--   'restart', 'reset'            So is this.
--   'debounce'                    This debounce key has jobs to merge, or one that may go on.
-- SQLite: it adds the number of jobs and notes that it took to sqlq_scratch.followed. Each routine spends from
-- sqlq_scratch.allowance, and what that does not cover is left for the next call.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_follow_notes;
CREATE VIEW sqlq_follow_notes (now) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_follow_notes_call INSTEAD OF INSERT ON sqlq_follow_notes
WHEN (SELECT min(due_at) FROM sqlq_notes) <= NEW.now OR EXISTS (SELECT 1 FROM sqlq_expiring WHERE expires_at <= NEW.now)
BEGIN
    INSERT INTO sqlq_expire_jobs SELECT json_group_array(id) FROM (
        SELECT id FROM sqlq_expiring WHERE expires_at <= NEW.now ORDER BY expires_at LIMIT (SELECT notes_per_round FROM sqlq_size_limits));
    UPDATE sqlq_scratch SET allowance = 5 * (SELECT notes_per_round FROM sqlq_size_limits);
    INSERT INTO sqlq_follow_round VALUES (NEW.now, NEW.now);
    INSERT INTO sqlq_follow_round SELECT NEW.now, 0 FROM json_each('[0' || replace(hex(zeroblob(48)), '00', ',0') || ']');
END;

DROP VIEW IF EXISTS sqlq_follow_round;
CREATE VIEW sqlq_follow_round (now, due_by) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_follow_round_call INSTEAD OF INSERT ON sqlq_follow_round
WHEN (SELECT min(due_at) FROM sqlq_notes) <= NEW.due_by AND (SELECT allowance FROM sqlq_scratch) > 0
BEGIN
    INSERT INTO sqlq_follow_note
    SELECT id, kind, subject_id, after_id, NEW.now FROM sqlq_notes WHERE due_at <= NEW.due_by
    ORDER BY due_at, id LIMIT (SELECT notes_per_round FROM sqlq_size_limits);
END;

DROP VIEW IF EXISTS sqlq_follow_note;
CREATE VIEW sqlq_follow_note (id, kind, subject_id, after_id, now) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_follow_note_call INSTEAD OF INSERT ON sqlq_follow_note
WHEN (SELECT allowance FROM sqlq_scratch) > 0
BEGIN
    DELETE FROM sqlq_notes WHERE id = NEW.id;
    UPDATE sqlq_scratch SET followed = followed + 1, allowance = allowance - 1;
    INSERT INTO sqlq_review_watcher
    SELECT id, wait_kind, NEW.now FROM sqlq_job_rows WHERE NEW.kind = 'dependent' AND id = NEW.subject_id AND +waits_on = 'after';
    INSERT INTO sqlq_follow_edges SELECT NEW.subject_id, NEW.now WHERE NEW.kind = 'parent';
    INSERT INTO sqlq_drop_joins SELECT NEW.subject_id, NEW.now WHERE NEW.kind = 'joins';
    INSERT INTO sqlq_count_members SELECT NEW.subject_id WHERE NEW.kind = 'count';
    INSERT INTO sqlq_merge_debounced SELECT task, debounce_key, NEW.now FROM sqlq_job_rows WHERE NEW.kind = 'debounce' AND id = NEW.subject_id;
    INSERT INTO sqlq_change_members
    SELECT NEW.kind, NEW.subject_id, NEW.after_id, NEW.now WHERE NEW.kind IN ('cancel', 'retry', 'restore', 'restart', 'reset');
END;
