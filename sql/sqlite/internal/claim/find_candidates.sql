-- sqlq_find_candidates(first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted): the ids of
-- the next ready jobs, by priority and id, across the unpaused queues in a range of names. It reads past the jobs that
-- sqlq_task_filter leaves out.
-- Where a queue has fair keys, it only shows how many jobs to take from there, and sqlq_rotate_candidates chooses them.
-- Beside other queues, those of its best priority all count as being as old as sqlq_oldest_ready says.
-- SQLite: it sets sqlq_scratch.candidates to a JSON array.
-- Locks: the write lock.

-- Calls sqlq_oldest_ready for the best priority of each queue in the range.
DROP VIEW IF EXISTS sqlq_age_queues;
CREATE VIEW sqlq_age_queues (first_name, last_name, min_priority, tasks, is_listed) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_age_queues_call INSTEAD OF INSERT ON sqlq_age_queues
BEGIN
    INSERT INTO sqlq_oldest_ready
    SELECT queue, (SELECT min(j.priority) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                   WHERE j.state = 'ready' AND j.queue = found.queue AND j.priority >= NEW.min_priority
                     AND (NEW.tasks IS NULL OR (j.task IN (SELECT value FROM json_each(NEW.tasks))) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))), NEW.tasks, NEW.is_listed
    FROM (
        WITH RECURSIVE names (queue) AS (
            SELECT min(queue) FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim
            WHERE state = 'ready' AND queue >= NEW.first_name AND queue <= NEW.last_name
            UNION ALL
            SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                    WHERE j.state = 'ready' AND j.queue > names.queue AND j.queue <= NEW.last_name)
            FROM names WHERE queue IS NOT NULL)
        SELECT queue FROM names WHERE (SELECT count(queue) FROM names) > 1 AND queue NOT IN (SELECT queue FROM sqlq_pauses)) found;
END;

-- Finds the candidates by skipping through the queue names and merging their jobs.
DROP VIEW IF EXISTS sqlq_merge_queues;
CREATE VIEW sqlq_merge_queues (first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_merge_queues_call INSTEAD OF INSERT ON sqlq_merge_queues
BEGIN
    UPDATE sqlq_scratch SET candidates = (
        WITH RECURSIVE names (queue) AS (
            SELECT min(queue) FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim
            WHERE state = 'ready' AND queue >= NEW.first_name AND queue <= NEW.last_name
            UNION ALL
            SELECT (SELECT min(j.queue) FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                    WHERE j.state = 'ready' AND j.queue > names.queue AND j.queue <= NEW.last_name)
            FROM names WHERE queue IS NOT NULL
        ), merged (priority, age, id, queue, fair_key, is_job) AS (
            -- The ORDER BY makes this a heap: each pass takes the best job and adds the next one of its queue.
            SELECT NEW.after_priority, 0, NEW.after_id, queue, '', 0 FROM names
            WHERE queue IS NOT NULL AND queue NOT IN (SELECT queue FROM sqlq_pauses)
            UNION ALL
            SELECT next.priority, iif(oldest IS NULL, next.id, coalesce(oldest ->> ('$."' || next.priority || ':' || hex(next.queue) || '"'), next.id)),
                   next.id, next.queue, next.fair_key, 1
            FROM merged m JOIN sqlq_job_rows next ON next.id = coalesce(
                -- This takes three searches, because one comparison of the three columns would use only the priority.
                (SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                 WHERE j.state = 'ready' AND j.queue = m.queue AND j.priority = m.priority AND j.fair_key = m.fair_key AND j.id > m.id
                   AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))
                 ORDER BY j.id LIMIT 1),
                (SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                 WHERE j.state = 'ready' AND j.queue = m.queue AND j.priority = m.priority AND j.fair_key > m.fair_key
                   AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))
                 ORDER BY j.fair_key, j.id LIMIT 1),
                (SELECT j.id FROM sqlq_job_rows j INDEXED BY sqlq_jobs_to_claim
                 WHERE j.state = 'ready' AND j.queue = m.queue AND j.priority > m.priority AND j.priority <= NEW.max_priority
                   AND (NEW.tasks IS NULL OR (j.task IN named) = NEW.is_listed AND NOT (j.needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))
                 ORDER BY j.priority, j.fair_key, j.id LIMIT 1))
            ORDER BY 1, 2
        ), named AS NOT MATERIALIZED (SELECT value FROM json_each(NEW.tasks))
        SELECT json_group_array(id) FROM (
            SELECT id FROM merged WHERE is_job AND priority <= NEW.max_priority LIMIT NEW.wanted));
END;

DROP VIEW IF EXISTS sqlq_find_candidates;
CREATE VIEW sqlq_find_candidates (first_name, last_name, max_priority, after_priority, after_id, tasks, is_listed, wanted) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_find_candidates_call INSTEAD OF INSERT ON sqlq_find_candidates
BEGIN
    INSERT INTO sqlq_age_queues
    SELECT NEW.first_name, NEW.last_name, NEW.after_priority, NEW.tasks, NEW.is_listed FROM sqlq_fairness WHERE is_used AND NEW.first_name < NEW.last_name;
    INSERT INTO sqlq_merge_queues
    VALUES (NEW.first_name, NEW.last_name, NEW.max_priority, NEW.after_priority, NEW.after_id,
            NEW.tasks, NEW.is_listed, iif(NEW.wanted >= 100 AND (SELECT oldest FROM sqlq_scratch) IS NULL, 1, NEW.wanted));
    -- For a large claim, reading the ids after the best job's costs less than a merge.
    UPDATE sqlq_scratch SET candidates = (
        SELECT json_group_array(id) FROM (
            SELECT id FROM sqlq_job_rows NOT INDEXED
            WHERE id BETWEEN candidates ->> 0 AND (candidates ->> 0) + 2 * NEW.wanted AND state = 'ready'
              AND priority = (SELECT priority FROM sqlq_job_rows WHERE id = candidates ->> 0)
              AND queue BETWEEN NEW.first_name AND NEW.last_name AND queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND (NEW.tasks IS NULL OR (task IN (SELECT value FROM json_each(NEW.tasks))) = NEW.is_listed AND NOT (needs_workflows AND NEW.tasks ->> '$[#-1]' IS ''))
            ORDER BY id LIMIT NEW.wanted))
    WHERE NEW.wanted >= 100 AND oldest IS NULL;
    INSERT INTO sqlq_merge_queues
    SELECT NEW.first_name, NEW.last_name, NEW.max_priority, NEW.after_priority, NEW.after_id,
           NEW.tasks, NEW.is_listed, NEW.wanted
    FROM sqlq_scratch
    WHERE NEW.wanted >= 100 AND oldest IS NULL AND json_array_length(candidates) BETWEEN 1 AND NEW.wanted - 1;
END;
