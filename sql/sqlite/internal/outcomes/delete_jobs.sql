-- sqlq_delete_jobs(job_ids): deletes those of the jobs that no process holds, with their steps, edges, turns and
-- memberships of batches. One that has dependents, or that another has joined or spawned, leaves its verdict. The joins of
-- its own are left to a note.
-- SQLite: the caller gives no others. Their aliases go too, a batch's counts go with it, and a verdict with its last dependent.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_delete_jobs;
CREATE VIEW sqlq_delete_jobs (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_delete_jobs_call INSTEAD OF INSERT ON sqlq_delete_jobs
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_leave_terms VALUES (NEW.job_ids);
    INSERT INTO sqlq_forget_steps VALUES (NEW.job_ids);
    INSERT OR IGNORE INTO sqlq_verdicts (job_id, last_dependent, state, result, error, was_skipped, batch)
    SELECT named_id, (SELECT coalesce(max(job_id), 0) FROM sqlq_edges), iif(state IN ('finished', 'failed', 'cancelled'), state, 'discarded'),
           result, iif(state = 'finished', error, NULL), state = 'finished' AND attempts = 0 AND task <> 'pysqlq.batch',
           (SELECT b.batch FROM sqlq_batch_results b WHERE b.id = j.id)
    FROM (SELECT value AS named_id, value AS job_id FROM json_each(NEW.job_ids)  -- A job that has just become an alias has not ended.
          WHERE (EXISTS (SELECT 1 FROM sqlq_edges) OR EXISTS (SELECT 1 FROM sqlq_joins)) AND value NOT IN (SELECT id FROM sqlq_aliases)
          UNION ALL
          SELECT a.id, a.job_id FROM sqlq_aliases a WHERE EXISTS (SELECT 1 FROM sqlq_aliases) AND a.job_id IN (SELECT value FROM json_each(NEW.job_ids))) named
    CROSS JOIN sqlq_job_rows j ON j.id = named.job_id
    WHERE EXISTS (SELECT 1 FROM sqlq_edges WHERE parent_id = named_id) OR EXISTS (SELECT 1 FROM sqlq_joins WHERE joined_id = named_id);
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT 'joins', value, (SELECT now FROM sqlq_clock) FROM json_each((SELECT NEW.job_ids FROM sqlq_joins LIMIT 1))
    WHERE EXISTS (SELECT 1 FROM sqlq_joins WHERE job_id = value);
    DELETE FROM sqlq_aliases WHERE EXISTS (SELECT 1 FROM sqlq_aliases) AND job_id IN (SELECT value FROM json_each(NEW.job_ids));
    INSERT INTO sqlq_delete_edges
    SELECT NEW.job_ids, json_group_array(DISTINCT parent_id) FROM sqlq_edges
    WHERE EXISTS (SELECT 1 FROM sqlq_edges) AND job_id IN (SELECT value FROM json_each(NEW.job_ids));
    DELETE FROM sqlq_members WHERE EXISTS (SELECT 1 FROM sqlq_members) AND (batch_id, job_id) IN (
        SELECT j.batch_id, j.id FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
        WHERE j.batch_id IS NOT NULL);
    DELETE FROM sqlq_batch_counts WHERE EXISTS (SELECT 1 FROM sqlq_batch_counts) AND id IN (SELECT value FROM json_each(NEW.job_ids));
    DELETE FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
END;

DROP VIEW IF EXISTS sqlq_delete_edges;
CREATE VIEW sqlq_delete_edges (job_ids, parent_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_delete_edges_call INSTEAD OF INSERT ON sqlq_delete_edges
WHEN NEW.parent_ids <> '[]'
BEGIN
    DELETE FROM sqlq_edges WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids));
    INSERT INTO sqlq_drop_verdicts VALUES (NEW.parent_ids);
END;
