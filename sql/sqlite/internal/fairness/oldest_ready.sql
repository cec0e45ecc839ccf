-- sqlq_oldest_ready(queue, priority, tasks, is_listed): the id of the oldest ready job of a queue and a priority, or null
-- if none has a fair key. The index has them by key, so it reads 50 jobs from each of up to 20 keys on. That covers any 20
-- keys, and up to 1,000 small ones.
-- SQLite: it adds the id to the JSON object in sqlq_scratch.oldest.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_oldest_ready;
CREATE VIEW sqlq_oldest_ready (queue, priority, tasks, is_listed) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_oldest_ready_call INSTEAD OF INSERT ON sqlq_oldest_ready
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim
             WHERE state = 'ready' AND queue = NEW.queue AND priority = NEW.priority AND fair_key > '')
BEGIN
    UPDATE sqlq_scratch SET oldest = json_set(coalesce(oldest, '{}'), '$."' || NEW.priority || ':' || hex(NEW.queue) || '"', (
        WITH RECURSIVE line AS NOT MATERIALIZED (
            SELECT id, fair_key FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim
            WHERE state = 'ready' AND queue = NEW.queue AND priority = NEW.priority
              AND (NEW.tasks IS NULL OR (task IN (SELECT value FROM json_each(NEW.tasks))) = NEW.is_listed AND NOT (needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))
        ), pages (first_key) AS (
            SELECT ''
            UNION ALL
            SELECT (SELECT fair_key || char(1) FROM line WHERE fair_key >= first_key ORDER BY fair_key, id LIMIT 1 OFFSET 49)
            FROM pages WHERE first_key IS NOT NULL LIMIT 20)
        SELECT min((SELECT min(id) FROM (SELECT id FROM line WHERE fair_key >= first_key ORDER BY fair_key, id LIMIT 50))) FROM pages));
END;
