-- sqlq_rotate_candidates(process_id): where a queue and a priority have fair keys, replaces their candidates by as many
-- jobs in the order of the keys' turns. The others keep their positions. The list ends early if a line gives fewer jobs.
-- SQLite: it changes sqlq_scratch.candidates.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_rotate_candidates;
CREATE VIEW sqlq_rotate_candidates (process_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_rotate_candidates_call INSTEAD OF INSERT ON sqlq_rotate_candidates
BEGIN
    INSERT INTO sqlq_rotate_keys
    SELECT queue, priority, coalesce(coalesce((SELECT fair_cursors FROM sqlq_processes WHERE id = NEW.process_id), (SELECT cursors FROM sqlq_fairness), '{}')
                                     ->> ('$."' || iif(is_listed, 't', 'f') || priority || ':' || hex(queue) || '"'), ''), positions, wanted, tasks, is_listed
    FROM (SELECT j.queue, j.priority, json_group_array(c.key) AS positions, count(*) AS wanted, tasks, is_listed
          FROM sqlq_scratch, json_each(candidates) c CROSS JOIN sqlq_job_rows j ON j.id = c.value GROUP BY j.queue, j.priority) line
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim
                  WHERE state = 'ready' AND queue = line.queue AND priority = line.priority AND fair_key > '');
    UPDATE sqlq_scratch SET (candidates, is_cut) = (
        SELECT json_group_array(id) FILTER (WHERE gaps = 0), max(gaps) > 0 FROM (
            SELECT id, sum(id IS NULL) OVER (ORDER BY position) AS gaps FROM (
                SELECT position, id, max(is_rotated) FROM (  -- The id comes from the row that max chose.
                    SELECT key AS position, value AS id, 0 AS is_rotated FROM json_each(candidates)
                    UNION ALL SELECT CAST(key AS INTEGER), value, 1 FROM json_each('{' || rotated || '}'))
                GROUP BY position)))
    WHERE rotated IS NOT NULL;
END;
