-- INSERT INTO sqlq_enqueue VALUES (task, args, options): enqueues one job in the caller's transaction.
-- Replies with its id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue;
CREATE VIEW sqlq_enqueue (task, args, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_call INSTEAD OF INSERT ON sqlq_enqueue
BEGIN
    -- Joining with '' makes plain text of blobs, numbers and the results of json_object().
    INSERT INTO sqlq_check_json SELECT NEW.args || '', 'arguments', args_bytes, args_depth FROM sqlq_size_limits;
    INSERT INTO sqlq_insert_jobs VALUES (NEW.task || '', json_array(NEW.args || ''), NEW.options || '');
END;

-- statement: write
INSERT INTO sqlq_enqueue (task, args, options) VALUES (:task, :args, :options);
-- statement: reply
SELECT value AS id FROM sqlq_reply;
