-- The view sqlq_open_suspects: the suspects that a worker may take. room is how many it may take in all, if that one is
-- among them.
-- A suspect runs only beside other suspects, in a group no larger than any of them allows. A worker without spares may
-- never be empty, so it also takes one suspect that has waited a minute, beside whatever it holds.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_open_suspects;
CREATE VIEW sqlq_open_suspects AS
SELECT * FROM (
    SELECT p.id AS process_id, j.id AS job_id, j.priority, j.task, (
               SELECT max(min(coalesce(j.suspect_group, 1), coalesce(min(coalesce(held.suspect_group, 0)), 2147483647)) - count(*),
                          count(held.suspect_group) = 0 AND j.run_at <= (SELECT now FROM sqlq_clock) - 60)
               FROM sqlq_job_rows held WHERE held.process_id = p.id) AS room
    FROM sqlq_processes p CROSS JOIN sqlq_job_rows j
    WHERE p.suspects IS NOT 'never' AND j.wait_kind = 'suspect' AND (p.workflows OR NOT j.needs_workflows) AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
      AND EXISTS (SELECT 1 FROM sqlq_serves s
                  WHERE s.process_id = p.id AND j.queue BETWEEN s.first_name AND s.last_name
                    AND j.priority BETWEEN s.min_priority AND s.max_priority))
WHERE room > 0;

-- The read statements of 0.2.0's driver know the view by this name.
DROP VIEW IF EXISTS sqlq_next_suspect;
CREATE VIEW sqlq_next_suspect AS SELECT * FROM sqlq_open_suspects;
