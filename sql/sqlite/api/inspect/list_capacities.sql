-- list_capacities(gates): for each gate in a JSON array of names, its capacity and, for a rate, the seconds of its window.
-- The rule is that of a job which waits there or holds a place, so both are null if no such job is kept.
-- Locks: none.

-- statement: read
SELECT given.value AS gate,
       iif(given.value GLOB 'rate:*', coalesce(c.capacity, t.rate_to),
           (SELECT min(g.capacity) FROM sqlq_job_gates g WHERE g.id = j.id AND g.gate = given.value)) AS capacity,
       iif(given.value GLOB 'rate:*', coalesce(c.per, t.rate_per), NULL) AS per
FROM json_each(:gates) given
LEFT JOIN sqlq_job_rows j ON j.id = coalesce((SELECT id FROM sqlq_job_rows WHERE waits_on = given.value LIMIT 1),
                                             (SELECT max(job_id) FROM sqlq_slots WHERE gate = given.value))
LEFT JOIN sqlq_capacities c ON c.gate = given.value
LEFT JOIN sqlq_tasks t ON t.name = j.task;
