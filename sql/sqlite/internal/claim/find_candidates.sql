-- sqlq_find_candidates(first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted): sets
-- sqlq_scratch.candidates to a JSON array of the next ready jobs, by priority and id, across the unpaused queues in a range
-- of names. Reads past the jobs that sqlq_task_filter leaves out.
-- Where a queue has fair keys, it only shows how many jobs to take from there, and sqlq_rotate_candidates chooses them.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_find_candidates;
CREATE VIEW sqlq_find_candidates (first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_find_candidates_call INSTEAD OF INSERT ON sqlq_find_candidates
BEGIN
    INSERT INTO sqlq_merge_queues
    VALUES (NEW.first_name, NEW.last_name, NEW.max_priority, NEW.after_priority, NEW.after_id,
            NEW.tasks, NEW.is_listed, iif(NEW.wanted >= 100, 1, NEW.wanted));
    -- For a large claim, reading the ids after the best job's costs less than a merge.
    UPDATE sqlq_scratch SET candidates = (
        SELECT json_group_array(id) FROM (
            SELECT id FROM sqlq_job_rows NOT INDEXED
            WHERE id BETWEEN candidates ->> 0 AND (candidates ->> 0) + 2 * NEW.wanted AND state = 'ready'
              AND priority = (SELECT priority FROM sqlq_job_rows WHERE id = candidates ->> 0)
              AND queue BETWEEN NEW.first_name AND NEW.last_name AND queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND (NEW.tasks IS NULL OR (task IN (SELECT value FROM json_each(NEW.tasks))) = NEW.is_listed)
            ORDER BY id LIMIT NEW.wanted))
    WHERE NEW.wanted >= 100;
    INSERT INTO sqlq_merge_queues
    SELECT NEW.first_name, NEW.last_name, NEW.max_priority, NEW.after_priority, NEW.after_id,
           NEW.tasks, NEW.is_listed, NEW.wanted
    FROM sqlq_scratch
    WHERE NEW.wanted >= 100 AND json_array_length(candidates) BETWEEN 1 AND NEW.wanted - 1;
END;
