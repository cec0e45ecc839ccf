-- sqlq_review_dependents(job_id, now): looks at the parents of blocked dependents, and makes one decision for each:
--   'fail'    One of its parents was not a kept job.
--   'wait'    One has not ended, and the dependent now watches that one.
--   'cancel'  It wanted success, and one did not succeed. It watches that one, in case it is retried.
--   'skip'    It wanted a failure and none failed, or it wanted success and all were skipped.
--   'run'     It goes on to whatever else it waits for: its turn, its time or a worker.
-- The parent that it watches is marked under its lock, so that whoever changes that next leaves a note.
-- SQLite: it is given one dependent, and spends from sqlq_scratch.allowance.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_review_dependents;
CREATE VIEW sqlq_review_dependents (job_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_review_dependents_call INSTEAD OF INSERT ON sqlq_review_dependents
BEGIN
    UPDATE sqlq_scratch SET allowance = allowance - 1 - (SELECT awaited_parents / 4 FROM sqlq_job_rows WHERE id = NEW.job_id);
    INSERT INTO sqlq_apply_decision
    SELECT NEW.job_id, NEW.now, parent_id, state, task IS NOT NULL, CASE
               WHEN min(precedence * 16384 + position) IS NULL THEN 'skip'  -- Only a job that wants a failure waits with no parents.
               WHEN state IS NULL THEN 'fail'
               WHEN state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN 'wait'
               WHEN state <> 'finished' AND run_when = 'succeeded' THEN 'cancel'
               WHEN state = 'finished' AND run_when = 'failed' THEN 'skip'
               WHEN precedence = 65539 AND run_when = 'succeeded' THEN 'skip'
               ELSE 'run' END
    FROM sqlq_parents WHERE job_id = NEW.job_id;  -- The other columns come from the row that min chose.
END;

-- sqlq_unblock_callbacks calls this too.
DROP VIEW IF EXISTS sqlq_apply_decision;
CREATE VIEW sqlq_apply_decision (job_id, now, parent_id, parent_state, is_kept, decision) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;

CREATE TRIGGER sqlq_apply_decision_run INSTEAD OF INSERT ON sqlq_apply_decision
WHEN NEW.decision = 'run'
BEGIN
    UPDATE sqlq_job_rows
    SET state = CASE WHEN place > 0 THEN 'blocked' WHEN run_at > NEW.now THEN 'scheduled' ELSE 'ready' END,
        due_at = iif(place > 0 OR run_at <= NEW.now, NULL, run_at), run_at = max(run_at, NEW.now), awaited_parents = NULL,
        wait_kind = iif(place > 0, 'order', NULL), waits_on = iif(place > 0, 'order:' || order_key, NULL)
    WHERE id = NEW.job_id;
    INSERT INTO sqlq_pass_turns SELECT order_key, NEW.now FROM sqlq_job_rows WHERE id = NEW.job_id AND NEW.parent_state <> 'finished' AND +place > 0;
END;

CREATE TRIGGER sqlq_apply_decision_other INSTEAD OF INSERT ON sqlq_apply_decision
WHEN NEW.decision <> 'run'
BEGIN
    UPDATE sqlq_job_rows SET is_watched = 1 WHERE id = NEW.parent_id AND NEW.decision IN ('wait', 'cancel') AND NOT is_watched;
    UPDATE sqlq_job_rows
    SET wait_kind = CASE WHEN NEW.decision = 'wait' THEN 'after' WHEN NEW.decision = 'cancel' AND NEW.is_kept THEN 'retry' END,
        waits_on = CASE WHEN NEW.decision = 'wait' THEN 'job:' WHEN NEW.decision = 'cancel' AND NEW.is_kept THEN 'retry:' END || NEW.parent_id,
        error = CASE NEW.decision
            WHEN 'fail' THEN 'Missing parent: job ' || NEW.parent_id || ' was never committed, or is no longer kept'
            WHEN 'cancel' THEN 'Parent did not succeed: job ' || NEW.parent_id
                               || iif(NEW.parent_state = 'failed', ' ', ' was ') || NEW.parent_state END
    WHERE id = NEW.job_id;
    INSERT INTO sqlq_enqueue_reports
    SELECT json_array(json_object('id', NEW.job_id, 'outcome', 'blocked', 'ending', 'failed')) WHERE NEW.decision = 'fail';
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT CASE NEW.decision WHEN 'fail' THEN 'failed' WHEN 'cancel' THEN 'cancelled' ELSE 'finished' END, json_array(NEW.job_id)
    WHERE NEW.decision <> 'wait';
    INSERT INTO sqlq_pass_turns SELECT order_key, NEW.now FROM sqlq_job_rows WHERE id = NEW.job_id AND NEW.decision = 'wait' AND +place IS NOT NULL;
END;
