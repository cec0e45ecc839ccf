-- sqlq_free_expired_keys(task, jobs, unique_key, now): frees the unique keys that these new jobs want, where the owners have
-- expired and are still to be cancelled. A job that such a twin absorbed would be lost with it.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_expired_keys;
CREATE VIEW sqlq_free_expired_keys (task, jobs, unique_key, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_free_expired_keys_call INSTEAD OF INSERT ON sqlq_free_expired_keys
BEGIN
    UPDATE sqlq_job_rows SET unique_key = NULL WHERE id IN (
        SELECT j.id FROM json_each(NEW.jobs) given CROSS JOIN sqlq_job_rows j INDEXED BY sqlq_unique_keys
        WHERE j.task = NEW.task AND j.unique_key = coalesce(iif(given.type = 'object', given.value ->> 'unique_key', NULL), NEW.unique_key)
          AND j.expires_at <= NEW.now);
END;
