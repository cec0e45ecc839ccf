-- sqlq_hold_debounced(task, debounce_key, merged_id, now): lets one job of a task and debounce key go on, and has the others wait as
-- 'debounce' in the line 'earlier job'. One that is running, or is going on with its steps, has that right. Next comes one
-- with steps that was retried by hand, once it has its turn, and last the merged job. That need not wait for a job of its own
-- order key, since the order keeps them apart. So the job that the others wait for never waits for another.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_hold_debounced;
CREATE VIEW sqlq_hold_debounced (task, debounce_key, merged_id, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_hold_debounced_call INSTEAD OF INSERT ON sqlq_hold_debounced
BEGIN
    INSERT INTO sqlq_hold_job
    SELECT id, 0, NEW.now FROM sqlq_debounced_jobs
    WHERE task = NEW.task AND debounce_key = NEW.debounce_key AND ends_first AND NOT (is_held AND awaits_turn IS TRUE) ORDER BY is_held, id LIMIT 1;
    INSERT INTO sqlq_hold_job
    SELECT id, EXISTS (SELECT 1 FROM sqlq_debounced_jobs other WHERE other.task = NEW.task AND other.debounce_key = NEW.debounce_key
                         AND ends_first AND NOT is_held AND (other.order_key = j.order_key) IS NOT TRUE), NEW.now
    FROM sqlq_job_rows j WHERE id = NEW.merged_id;
END;

DROP VIEW IF EXISTS sqlq_hold_job;
CREATE VIEW sqlq_hold_job (job_id, is_held, now) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_hold_job_back INSTEAD OF INSERT ON sqlq_hold_job
WHEN NEW.is_held
BEGIN
    INSERT INTO sqlq_withdraw SELECT json_array(id) FROM sqlq_job_rows WHERE id = NEW.job_id AND +wait_kind IS NOT 'debounce';
    UPDATE sqlq_job_rows SET state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'earlier job', suspect_group = NULL
    WHERE id = NEW.job_id;
END;
CREATE TRIGGER sqlq_hold_job_no_more INSTEAD OF INSERT ON sqlq_hold_job
WHEN NOT NEW.is_held
BEGIN
    UPDATE sqlq_job_rows
    SET state = CASE WHEN place > 0 THEN 'blocked' WHEN run_at > NEW.now THEN 'scheduled' ELSE 'ready' END,
        due_at = iif(place > 0 OR run_at <= NEW.now, NULL, run_at),
        wait_kind = iif(place > 0, 'order', NULL), waits_on = iif(place > 0, 'order:' || order_key, NULL)
    WHERE id = NEW.job_id AND +wait_kind = 'debounce';
END;
