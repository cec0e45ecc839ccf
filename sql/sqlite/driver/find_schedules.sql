-- find_schedules(names, most_due): the recurring tasks that a JSON array names, and up to most_due stored ones
-- whose next_at has come, which are those that have waited longest. A task that is both comes twice.
-- cursor_at is seconds since 1970.
-- Locks: none.

-- statement: read
SELECT s.name, s.schedule, s.task, s.args, s.options, s.catch_up, s.cursor_at, s.stored
FROM (SELECT value AS name FROM json_each(:names)
      UNION ALL
      SELECT * FROM (SELECT name FROM sqlq_schedules WHERE stored AND next_at <= (SELECT now FROM sqlq_clock)
                     ORDER BY next_at LIMIT :most_due)) wanted
CROSS JOIN sqlq_schedules s ON s.name = wanted.name;
