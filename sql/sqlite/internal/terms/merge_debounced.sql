-- sqlq_merge_debounced(job_id, now, max_wait): the jobs of one task and debounce key that no worker has started become one:
-- the oldest, with the arguments and options of the latest enqueue.
-- SQLite: the enqueue calls it for each new job, which is deleted if an earlier one takes it in. With one writer, the
-- enqueue can return the earlier id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_merge_debounced;
CREATE VIEW sqlq_merge_debounced (job_id, now, max_wait) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_debounced_call INSTEAD OF INSERT ON sqlq_merge_debounced
BEGIN
    INSERT INTO sqlq_merge_line
    SELECT j.id, coalesce(earlier.id, j.id), earlier.order_key, j.order_key, NEW.now,
           min(j.run_at, coalesce(coalesce(earlier.created_at, j.created_at) + NEW.max_wait, j.run_at))
    FROM sqlq_job_rows j LEFT JOIN sqlq_job_rows earlier ON earlier.id = (
        SELECT max(id) FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_merge
        WHERE task = j.task AND debounce_key = j.debounce_key AND started_at IS NULL AND finished_at IS NULL AND id < j.id)
        -- Going last in its order again and again, a job would never run, so after max_wait it takes in no more.
        AND (earlier.order_key IS NOT NULL AND earlier.created_at + NEW.max_wait <= NEW.now) IS NOT TRUE
    WHERE j.id = NEW.job_id;
END;

DROP VIEW IF EXISTS sqlq_merge_line;
CREATE VIEW sqlq_merge_line (latest_id, kept_id, old_order_key, order_key, now, run_at) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_line_call INSTEAD OF INSERT ON sqlq_merge_line
BEGIN
    INSERT INTO sqlq_withdraw SELECT json_array(NEW.kept_id) WHERE NEW.kept_id <> NEW.latest_id;
    UPDATE sqlq_job_rows
    SET (args, meta, queue, priority, max_attempts, max_run_time, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule,
         fair_key, order_key, keeps_turn, expires_at, place, place_offset, wait_kind, waits_on) = (
            SELECT args, meta, queue, priority, max_attempts, max_run_time, concurrency_key, concurrency_limit, limit_key, rate_key, key_rule,
                   fair_key, order_key, keeps_turn, expires_at, place, place_offset, wait_kind, waits_on
            FROM sqlq_job_rows WHERE id = NEW.latest_id),
        run_at = NEW.run_at, due_at = iif(NEW.order_key IS NULL AND NEW.run_at > NEW.now, NEW.run_at, NULL), suspect_group = NULL,
        state = CASE WHEN NEW.order_key IS NOT NULL THEN 'blocked' WHEN NEW.run_at > NEW.now THEN 'scheduled' ELSE 'ready' END
    WHERE id = NEW.kept_id;
    DELETE FROM sqlq_job_rows WHERE id = NEW.latest_id AND NEW.kept_id <> NEW.latest_id;
    INSERT INTO sqlq_pass_turns VALUES (NEW.old_order_key, NEW.now), (NEW.order_key, NEW.now);
END;
