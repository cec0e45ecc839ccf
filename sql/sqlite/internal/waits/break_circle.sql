-- sqlq_break_circle(parent_id): follows the waits from a watched job that is a batch, or awaits its turn or a
-- join. If they lead back to it, no job on the way could ever run. The newest dependent among them that has a turn then goes last in
-- its order. If there is none, the newest job fails, other than a batch or one whose unique key a producer could be holding.
-- A circle is found from its oldest watched job, so this stops at an older one.
-- SQLite: it adds the number of jobs that changed to sqlq_scratch.followed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_break_circle;
CREATE VIEW sqlq_break_circle (parent_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_break_circle_call INSTEAD OF INSERT ON sqlq_break_circle
BEGIN
    INSERT INTO sqlq_leave_circle
    SELECT holder_id, newest_id, listed FROM (
        WITH RECURSIVE walk AS (
            SELECT * FROM sqlq_awaited_jobs WHERE id = NEW.parent_id
            UNION
            SELECT next.* FROM walk CROSS JOIN sqlq_awaited_jobs next ON next.id = walk.awaited_id
            WHERE walk.wait_kind NOT IN ('after', 'join') OR walk.awaited_id >= NEW.parent_id)
        SELECT max(awaited_id = NEW.parent_id) AS is_circle,
               max(id) FILTER (WHERE wait_kind = 'after' AND id IN (SELECT awaited_id FROM walk WHERE wait_kind = 'order')) AS holder_id,
               max(id) FILTER (WHERE wait_kind <> 'members' AND (SELECT unique_key IS NULL FROM sqlq_job_rows j WHERE j.id = walk.id)) AS newest_id,
               (SELECT group_concat(id, ', ') FROM (SELECT id FROM walk ORDER BY id LIMIT 10)) || iif(count(*) > 10, ' and others', '') AS listed
        FROM walk)
    WHERE is_circle;
END;

DROP VIEW IF EXISTS sqlq_leave_circle;
CREATE VIEW sqlq_leave_circle (holder_id, newest_id, listed) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_leave_circle_call INSTEAD OF INSERT ON sqlq_leave_circle
BEGIN
    INSERT INTO sqlq_rejoin_terms SELECT id, order_key FROM sqlq_job_rows WHERE id = NEW.holder_id;
    INSERT INTO sqlq_pass_turns SELECT order_key, now FROM sqlq_clock, sqlq_job_rows WHERE id = NEW.holder_id;
    UPDATE sqlq_job_rows SET error = 'Circle of waits: it could never run, because these jobs each waited for another of them: ' || NEW.listed
    WHERE id = NEW.newest_id AND NEW.holder_id IS NULL;
    INSERT INTO sqlq_enqueue_reports
    SELECT json_array(json_object('id', NEW.newest_id, 'outcome', 'blocked', 'ending', 'failed')) WHERE NEW.holder_id IS NULL;
    INSERT INTO sqlq_set_ending (ending, job_ids) SELECT 'failed', json_array(NEW.newest_id) WHERE NEW.holder_id IS NULL;
    UPDATE sqlq_scratch SET followed = followed + 1;
END;
