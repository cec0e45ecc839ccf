-- sqlq_free_rate_places(job_ids, have_run): gives back the places at rates that ending claims don't need. A job that was
-- handed back needs none. One that has run needs its place only for a window from now, which matters where jobs wait and
-- the window is short. A row below zero cancels the first, so this needs no gate's lock, and works after the first has been
-- merged.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_rate_places;
CREATE VIEW sqlq_free_rate_places (job_ids, have_run) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_free_rate_places_call INSTEAD OF INSERT ON sqlq_free_rate_places
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT held.job_id, held.rate_gate, iif(sign.value < 0, held.rate_until, held.now + held.needed), sign.value * held.jobs
    FROM (SELECT min(j.id) AS job_id, count(*) AS jobs, j.rate_gate, j.rate_until, (SELECT now FROM sqlq_clock) AS now,
                 coalesce((SELECT per FROM sqlq_capacities WHERE gate = j.rate_gate),
                          (SELECT rate_per FROM sqlq_tasks WHERE name = j.task)) * NEW.have_run AS needed
          FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
          GROUP BY j.task, j.rate_gate, j.rate_until) held
    CROSS JOIN json_each('[-1, 1]') sign
    WHERE held.rate_until > held.now + held.needed * 1.02
      AND (NOT NEW.have_run OR EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = held.rate_gate));
END;
