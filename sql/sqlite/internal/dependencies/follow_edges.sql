-- sqlq_follow_edges(parent_id, now): reviews or brings back a page of the dependents that 'parent' and 'dependent' notes
-- concern. A note stays for as long as it has dependents left.
-- A dependent watches one parent at a time, as a job that waits at a join watches one of its jobs. Its waits_on says which:
--   'after'     none yet
--   'job:ID'    It is blocked, and this parent has not ended.
--   'retry:ID'  It was cancelled because of this parent, and comes back if that does.
-- SQLite: it is given the job of one 'parent' note, which the caller has deleted, and leaves a new note if there are more.
-- sqlq_follow_notes takes a 'dependent' note straight to sqlq_review_watcher, below.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_follow_edges;
CREATE VIEW sqlq_follow_edges (parent_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_follow_edges_call INSTEAD OF INSERT ON sqlq_follow_edges
BEGIN
    INSERT INTO sqlq_tell_lines
    SELECT NEW.parent_id, NEW.now, iif(is_under_way, NULL, 'job:' || NEW.parent_id),
           iif(is_under_way OR state = 'finished', 'retry:' || NEW.parent_id, NULL)
    FROM (SELECT state, state IN ('scheduled', 'ready', 'blocked', 'claimed') AS is_under_way FROM (SELECT coalesce(
        (SELECT state FROM sqlq_job_rows WHERE id = NEW.parent_id),
        (SELECT 'finished' FROM sqlq_aliases WHERE id = NEW.parent_id),  -- Both of its lines must look at the job that took it in.
        (SELECT state FROM sqlq_verdicts WHERE job_id = NEW.parent_id)) AS state LIMIT 1));
END;

DROP VIEW IF EXISTS sqlq_tell_lines;
CREATE VIEW sqlq_tell_lines (parent_id, now, blocked, cancelled) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tell_lines_call INSTEAD OF INSERT ON sqlq_tell_lines
BEGIN
    INSERT INTO sqlq_review_watcher
    SELECT id, wait_kind, NEW.now FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote WHERE waits_on = NEW.blocked
    LIMIT (SELECT notes_per_round FROM sqlq_size_limits);
    INSERT INTO sqlq_bring_back
    SELECT json_group_array(id) FROM (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote WHERE waits_on = NEW.cancelled
        LIMIT (SELECT notes_per_round FROM sqlq_size_limits));
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT 'parent', NEW.parent_id, NEW.now
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote WHERE waits_on = NEW.blocked)
       OR EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote WHERE waits_on = NEW.cancelled);
END;

DROP VIEW IF EXISTS sqlq_review_watcher;
CREATE VIEW sqlq_review_watcher (job_id, wait_kind, now) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_review_watcher_call INSTEAD OF INSERT ON sqlq_review_watcher
WHEN (SELECT allowance FROM sqlq_scratch) >= 0
BEGIN
    INSERT INTO sqlq_review_dependents SELECT NEW.job_id, NEW.now WHERE NEW.wait_kind = 'after';
    INSERT INTO sqlq_review_joins SELECT NEW.job_id, NEW.now WHERE NEW.wait_kind = 'join';
END;

DROP VIEW IF EXISTS sqlq_bring_back;
CREATE VIEW sqlq_bring_back (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_bring_back_call INSTEAD OF INSERT ON sqlq_bring_back
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('reopened', NEW.job_ids);
    UPDATE sqlq_scratch SET allowance = allowance - changed;
END;
