-- The view sqlq_list_schedules: every recurring task that the database knows, with times as seconds since 1970.
-- active: it is stored, or a registered scheduler has it configured.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_list_schedules;
CREATE VIEW sqlq_list_schedules AS
SELECT s.name, s.stored,
       s.stored OR s.name IN (SELECT value FROM sqlq_processes p, json_each(p.schedules)) AS active,
       s.schedule, s.task, s.args, s.options, s.catch_up, s.cursor_at, s.last_run_at, s.last_job_id, now
FROM sqlq_schedules s, sqlq_clock;

-- statement: read
SELECT * FROM sqlq_list_schedules ORDER BY name;
