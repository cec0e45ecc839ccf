-- sqlq_rotate_keys(queue, priority, cursor, positions, wanted, tasks, is_listed): one line's next ready jobs, taking one
-- from each fair key in turn, from the key after the cursor. Jobs with no key have the empty one. It may give fewer than
-- wanted while more remain.
-- SQLite: it adds "POSITION":ID to sqlq_scratch.rotated for each of the positions, with null where it has no job.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_rotate_keys;
CREATE VIEW sqlq_rotate_keys (queue, priority, cursor, positions, wanted, tasks, is_listed) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_rotate_keys_call INSTEAD OF INSERT ON sqlq_rotate_keys
BEGIN
    UPDATE sqlq_scratch SET rotated = coalesce(rotated || ',', '') || (
        WITH RECURSIVE heads (turn, fair_key, id) AS (
            SELECT 0, NEW.cursor, NULL
            UNION ALL
            SELECT turn + 1, next.fair_key, next.id FROM heads last CROSS JOIN sqlq_job_rows next ON next.id = coalesce(
                (SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                 WHERE j.state = 'ready' AND j.queue = NEW.queue AND j.priority = NEW.priority AND j.fair_key > last.fair_key
                   AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS '')) ORDER BY j.fair_key, j.id LIMIT 1),
                (SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                 WHERE j.state = 'ready' AND j.queue = NEW.queue AND j.priority = NEW.priority
                   AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS '')) ORDER BY j.fair_key, j.id LIMIT 1))
            -- It stops before it would pass the cursor again.
            WHERE turn < NEW.wanted AND (turn = 0 OR iif(last.fair_key > NEW.cursor, next.fair_key > last.fair_key OR next.fair_key <= NEW.cursor,
                                                         next.fair_key > last.fair_key AND next.fair_key <= NEW.cursor))
        ), laps (lap, turn, fair_key, id) AS (
            SELECT 0, turn, fair_key, id FROM heads WHERE turn > 0
            UNION ALL
            SELECT lap + 1, turn, fair_key, (
                SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                WHERE j.state = 'ready' AND j.queue = NEW.queue AND j.priority = NEW.priority AND j.fair_key = laps.fair_key AND j.id > laps.id
                  AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS '')) ORDER BY j.id LIMIT 1)
            FROM laps WHERE id IS NOT NULL AND (SELECT max(turn) FROM heads) < NEW.wanted
            LIMIT 2 * NEW.wanted  -- Each key ends with a null row. A newer SQLite would otherwise read all the laps first.
        ), named AS NOT MATERIALIZED (SELECT value FROM json_each(NEW.tasks))
        SELECT group_concat('"' || position || '":' || coalesce(id, 'null')) FROM (
            SELECT max(position) AS position, max(id) AS id FROM (
                SELECT key AS number, value AS position, NULL AS id FROM json_each(NEW.positions)
                UNION ALL SELECT key, NULL, value FROM json_each((
                    SELECT json_group_array(id) FROM (SELECT id FROM laps WHERE id IS NOT NULL LIMIT NEW.wanted))))
            GROUP BY number));
END;
