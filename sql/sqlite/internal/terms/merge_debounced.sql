-- sqlq_merge_debounced(task, debounce_key, now): the waiting jobs of one task and debounce key become one: the oldest,
-- with the arguments and options of the latest enqueue, and with fresh attempts. A job that is running, or has steps, is
-- not merged but ends first, as sqlq_hold_debounced sees to.
-- SQLite: it follows one 'debounce' note, and the other jobs' ids stay as aliases. An enqueue calls sqlq_merge_new_job instead,
-- below, and with one writer it can return the earlier id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_merge_debounced;
CREATE VIEW sqlq_merge_debounced (task, debounce_key, now) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_debounced_call INSTEAD OF INSERT ON sqlq_merge_debounced
BEGIN
    INSERT INTO sqlq_merge_waiting
    WITH line AS NOT MATERIALIZED (SELECT * FROM sqlq_debounced_jobs WHERE task = NEW.task AND debounce_key = NEW.debounce_key),
         waiting AS (SELECT * FROM line WHERE NOT ends_first AND (NOT is_overdue OR (SELECT count(DISTINCT coalesce(order_key, '')) > 1 FROM line)))
    SELECT NEW.task, NEW.debounce_key, NEW.now, min(id), (SELECT id FROM waiting ORDER BY latest_id DESC LIMIT 1),
           coalesce(min(created_at) FILTER (WHERE attempts = 0), max(created_at)),
           json_group_array(id) FILTER (WHERE id > (SELECT min(id) FROM waiting))
    FROM waiting;
END;

DROP VIEW IF EXISTS sqlq_merge_waiting;
CREATE VIEW sqlq_merge_waiting (task, debounce_key, now, kept_id, last_id, first_at, other_ids) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_waiting_call INSTEAD OF INSERT ON sqlq_merge_waiting
BEGIN
    INSERT INTO sqlq_merge_into_one
    SELECT NEW.kept_id, NEW.last_id, NEW.first_at, NEW.other_ids, order_key, NEW.now FROM sqlq_job_rows WHERE id = NEW.kept_id AND NEW.other_ids <> '[]';
    INSERT INTO sqlq_hold_debounced VALUES (NEW.task, NEW.debounce_key, NEW.kept_id, NEW.now);
END;

DROP VIEW IF EXISTS sqlq_merge_into_one;
CREATE VIEW sqlq_merge_into_one (kept_id, last_id, first_at, other_ids, old_order_key, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_into_one_call INSTEAD OF INSERT ON sqlq_merge_into_one
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.other_ids);
    INSERT INTO sqlq_merge_line VALUES (NEW.kept_id, NEW.last_id, NEW.first_at);
    UPDATE sqlq_aliases SET job_id = NEW.kept_id WHERE job_id IN (SELECT value FROM json_each(NEW.other_ids));
    INSERT INTO sqlq_aliases (id, job_id) SELECT value, NEW.kept_id FROM json_each(NEW.other_ids);
    UPDATE OR IGNORE sqlq_signals SET job_id = NEW.kept_id WHERE job_id IN (SELECT value FROM json_each(NEW.other_ids));
    INSERT INTO sqlq_long_jobs (job_id) SELECT NEW.kept_id WHERE changes() ON CONFLICT DO NOTHING;
    UPDATE sqlq_job_rows SET is_long = 1 WHERE id = (SELECT job_id FROM sqlq_long_jobs WHERE job_id = NEW.kept_id);
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('discarded', NEW.other_ids);
    INSERT INTO sqlq_pass_turns VALUES (NEW.old_order_key, NEW.now), ((SELECT order_key FROM sqlq_job_rows WHERE id = NEW.kept_id), NEW.now);
END;

-- sqlq_merge_line(kept_id, last_id, first_at): gives a job the arguments and options of another, and leaves it held. In an
-- order, it stands where its latest enqueue does.
DROP VIEW IF EXISTS sqlq_merge_line;
CREATE VIEW sqlq_merge_line (kept_id, last_id, first_at) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_line_call INSTEAD OF INSERT ON sqlq_merge_line
BEGIN
    INSERT INTO sqlq_withdraw VALUES (json_array(NEW.kept_id));
    UPDATE sqlq_job_rows
    SET (args, meta, queue, priority, max_attempts, max_run_time, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule,
         fair_key, order_key, keeps_turn, max_wait, expires_at, latest_id, place, place_offset, run_at) = (
            SELECT args, meta, queue, priority, max_attempts, max_run_time, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule,
                   fair_key, order_key, keeps_turn, max_wait, expires_at, coalesce(latest_id, id), iif(order_key IS NULL, NULL, coalesce(latest_id, id)),
                   iif(order_key IS NULL, NULL, 0), min(run_at, coalesce(NEW.first_at + max_wait, run_at))
            FROM sqlq_job_rows WHERE id = NEW.last_id),
        created_at = NEW.first_at, state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'earlier job',
        attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, started_at = NULL, unknown_since = NULL, earlier_runs = NULL
    WHERE id = NEW.kept_id;
END;

-- sqlq_merge_new_job(job_id, now): merges a job that is being enqueued into the last one that waits, and deletes its row. If the
-- key has any other job, the rest is left to a note.
DROP VIEW IF EXISTS sqlq_merge_new_job;
CREATE VIEW sqlq_merge_new_job (job_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_new_job_call INSTEAD OF INSERT ON sqlq_merge_new_job
BEGIN
    INSERT INTO sqlq_take_in_job
    SELECT j.id, coalesce(earlier.id, j.id), iif(earlier.attempts = 0, earlier.created_at, j.created_at), earlier.order_key, j.order_key, NEW.now,
           EXISTS (SELECT 1 FROM sqlq_debounced_jobs WHERE task = j.task AND debounce_key = j.debounce_key AND id < j.id AND id IS NOT earlier.id)
    FROM sqlq_job_rows j LEFT JOIN sqlq_job_rows earlier ON earlier.id = (
        SELECT iif(is_overdue AND order_key = j.order_key, NULL, id) FROM sqlq_debounced_jobs
        WHERE task = j.task AND debounce_key = j.debounce_key AND id < j.id AND NOT ends_first ORDER BY id DESC LIMIT 1)
    WHERE j.id = NEW.job_id AND (earlier.id IS NOT NULL OR j.run_at > j.created_at + j.max_wait
                                 OR EXISTS (SELECT 1 FROM sqlq_debounced_jobs WHERE task = j.task AND debounce_key = j.debounce_key AND id < j.id));
END;

DROP VIEW IF EXISTS sqlq_take_in_job;
CREATE VIEW sqlq_take_in_job (new_id, kept_id, first_at, old_order_key, order_key, now, has_company) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_take_in_job_call INSTEAD OF INSERT ON sqlq_take_in_job
BEGIN
    INSERT INTO sqlq_merge_line VALUES (NEW.kept_id, NEW.new_id, NEW.first_at);
    DELETE FROM sqlq_job_rows WHERE id = NEW.new_id AND NEW.kept_id <> NEW.new_id;
    INSERT INTO sqlq_hold_job SELECT NEW.kept_id, 0, NEW.now WHERE NOT NEW.has_company;
    INSERT INTO sqlq_notes (kind, subject_id) SELECT 'debounce', NEW.kept_id WHERE NEW.has_company;
    INSERT INTO sqlq_pass_turns VALUES (NEW.old_order_key, NEW.now), (NEW.order_key, NEW.now);
END;
