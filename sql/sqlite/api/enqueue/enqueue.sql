-- INSERT INTO sqlq_enqueue VALUES (task, args, options): enqueues one job in the caller's transaction. Returns one row: id.
-- SQLite: replies with the id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue;
CREATE VIEW sqlq_enqueue (task, args, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_call INSTEAD OF INSERT ON sqlq_enqueue
BEGIN
    -- The commonest call takes this shorter way: it has no options, its arguments are plainly valid, and its task has no
    -- keys and no time. Joining with '' makes plain text of blobs, numbers and the results of json_object().
    INSERT INTO sqlq_job_rows (task, args, queue, priority, created_at, run_at, state)
    SELECT NEW.task || '', NEW.args || '', coalesce(t.queue, s.default_queue_name),
           coalesce(t.priority, q.priority, s.default_priority), c.now, c.now, 'ready'
    FROM sqlq_clock c, sqlq_size_limits, sqlq_settings s
    LEFT JOIN sqlq_tasks t ON t.name = NEW.task || ''
    LEFT JOIN sqlq_queues q ON q.name = coalesce(t.queue, s.default_queue_name)
    WHERE NEW.options IS NULL AND s.id = 1 AND length(CAST(NEW.task AS BLOB)) BETWEEN 1 AND name_bytes
      AND NEW.task || '' <> 'pysqlq.batch'
      AND typeof(NEW.args) = 'text' AND length(CAST(NEW.args AS BLOB)) <= args_bytes AND NEW.args GLOB '[[{]*'
      AND length(NEW.args) - length(replace(replace(NEW.args, '[', ''), '{', '')) < args_depth AND json_valid(NEW.args)
      AND coalesce(t.wait, t.run_at, t.unique_key, t.unique_argument, t.limit_to, t.rate_to, t.key_rule, t.terms) IS NULL;
    UPDATE sqlq_scratch SET reply = iif(changes(), last_insert_rowid(), NULL) WHERE id = 1;
    INSERT INTO sqlq_insert_jobs VALUES (NEW.task || '', NEW.args || '', NEW.options || '');
END;

-- statement: write
INSERT INTO sqlq_enqueue (task, args, options) VALUES (:task, :args, :options);
-- statement: reply
SELECT value AS id FROM sqlq_reply;
