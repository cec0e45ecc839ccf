-- sqlq_break_waits(after): looks at a page of the jobs that others watch, and ends the waits that would never
-- end: see sqlq_break_circle and sqlq_unblock_callbacks. Give null at first. Returns one row: broken, which is how many jobs
-- it changed, and next, which is the "after" of the next page, or null after the last.
-- SQLite: the reply is a JSON array of the two, or just the number after the last page.
-- Locks: the write lock. It writes nothing while no job waits.
DROP VIEW IF EXISTS sqlq_break_waits;
CREATE VIEW sqlq_break_waits ("after") AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_break_waits_call INSTEAD OF INSERT ON sqlq_break_waits
BEGIN
    UPDATE sqlq_scratch SET followed = 0;
    INSERT INTO sqlq_look_at_lines
    SELECT json_group_array(json_array(parent_id, any_is_awaited)), iif(sum(jobs) = (SELECT notes_per_round FROM sqlq_size_limits), max(waits_on), NULL) FROM (
        SELECT waits_on, CAST(substr(waits_on, 5) AS INTEGER) AS parent_id, count(*) AS jobs, max(is_awaited) AS any_is_awaited FROM (
            -- An older job that is watched has a look of its own. So a chain of parents that join their children is never followed.
            SELECT waits_on, (is_watched AND id >= CAST(substr(waits_on, 5) AS INTEGER)) OR batch_id IS NOT NULL
                             OR coalesce(order_key, debounce_key) IS NOT NULL AS is_awaited FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote
            WHERE waits_on > max(coalesce(NEW."after", ''), 'job:') AND waits_on < 'job;' ORDER BY waits_on LIMIT (SELECT notes_per_round FROM sqlq_size_limits))
        GROUP BY waits_on);
END;

DROP VIEW IF EXISTS sqlq_look_at_lines;
CREATE VIEW sqlq_look_at_lines (lines, next) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_look_at_lines_call INSTEAD OF INSERT ON sqlq_look_at_lines
BEGIN
    -- A circle goes on from a dependent that another job waits for, which a line that the page has cut may also have.
    INSERT INTO sqlq_break_circle
    SELECT p.id FROM json_each(NEW.lines) line CROSS JOIN sqlq_job_rows p ON p.id = line.value ->> 0
    WHERE +p.wait_kind IN ('members', 'order', 'debounce', 'join') AND (line.value ->> 1 OR NEW.next = 'job:' || p.id);
    INSERT INTO sqlq_unblock_callbacks
    SELECT p.id FROM json_each(NEW.lines) line CROSS JOIN sqlq_job_rows p ON p.id = line.value ->> 0
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind IN ('order', 'debounce')) AND +p.wait_kind = 'members';
    UPDATE sqlq_scratch SET reply = iif(NEW.next IS NULL, followed, json_array(followed, NEW.next));
END;

-- statement: write
INSERT INTO sqlq_break_waits ("after") VALUES (:after);
-- statement: reply
SELECT coalesce(value ->> 0, value) AS broken, value ->> 1 AS next FROM sqlq_reply;
