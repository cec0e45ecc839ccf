-- sqlq_unblock_callbacks(batch_id): if every pending member of the batch waits, directly or not, for a failure that
-- holds an order, lets the jobs run that come after the batch and want a failure. The batch stays open, so the others
-- go on waiting, as does one that has another parent to wait for.
-- SQLite: it adds the number of jobs that changed to sqlq_scratch.followed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_unblock_callbacks;
CREATE VIEW sqlq_unblock_callbacks (batch_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_unblock_callbacks_call INSTEAD OF INSERT ON sqlq_unblock_callbacks
BEGIN
    INSERT INTO sqlq_unblock_if_held_up
    SELECT NEW.batch_id, json_group_array(id) FROM (
        SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_promote CROSS JOIN sqlq_edges e ON e.job_id = j.id AND e.position = 1
        WHERE j.waits_on = 'job:' || NEW.batch_id AND j.awaited_parents IS NOT NULL AND e.run_when = 'failed' AND NOT EXISTS (
            SELECT 1 FROM sqlq_parents p WHERE p.job_id = j.id AND p.parent_id <> NEW.batch_id AND p.state IN ('scheduled', 'ready', 'blocked', 'claimed'))
        LIMIT (SELECT notes_per_round FROM sqlq_size_limits));
END;

DROP VIEW IF EXISTS sqlq_unblock_if_held_up;
CREATE VIEW sqlq_unblock_if_held_up (batch_id, job_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_unblock_if_held_up_call INSTEAD OF INSERT ON sqlq_unblock_if_held_up
-- The last pending member, and one way from it to a failure, rule out most batches without a look at the other members.
WHEN NEW.job_ids <> '[]' AND EXISTS (
    WITH RECURSIVE walk AS (
        SELECT * FROM sqlq_awaited_jobs WHERE id = (
            SELECT m.job_id FROM sqlq_members m CROSS JOIN sqlq_job_rows w ON w.id = m.job_id
            WHERE m.batch_id = NEW.batch_id AND w.finished_at IS NULL ORDER BY m.job_id DESC LIMIT 1)
        UNION SELECT next.* FROM walk CROSS JOIN sqlq_awaited_jobs next ON next.id = walk.awaited_id)
    SELECT 1 FROM walk WHERE holds_order
) AND NOT EXISTS (
    WITH RECURSIVE awaited AS (
        SELECT * FROM sqlq_awaited_jobs WHERE id = NEW.batch_id
        UNION SELECT next.* FROM awaited CROSS JOIN sqlq_awaited_jobs next ON next.id = awaited.awaited_id
        UNION
        SELECT next.* FROM awaited CROSS JOIN sqlq_members m ON m.batch_id = awaited.id CROSS JOIN sqlq_job_rows w ON w.id = m.job_id
        CROSS JOIN sqlq_awaited_jobs next ON next.id = m.job_id WHERE awaited.wait_kind = 'members' AND w.finished_at IS NULL)
    SELECT 1 FROM awaited WHERE awaited_id IS NULL AND NOT holds_order)
BEGIN
    INSERT INTO sqlq_apply_decision SELECT value, now, NEW.batch_id, 'blocked', 1, 'run' FROM sqlq_clock, json_each(NEW.job_ids);
    UPDATE sqlq_scratch SET followed = followed + json_array_length(NEW.job_ids);
END;
