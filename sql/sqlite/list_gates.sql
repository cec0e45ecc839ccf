-- list_gates(gate): that gate or, given null, the 100 with the most waiters. Each row has the number of
-- waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.

-- statement: read
SELECT w.waits_on AS gate, w.waiters, (SELECT count(job_id) FROM sqlq_slots WHERE gate = w.waits_on) AS used,
       (SELECT json_group_array(job_id) FROM (
            SELECT job_id FROM sqlq_slots WHERE gate = w.waits_on AND job_id IS NOT NULL ORDER BY job_id LIMIT 40)) AS holders
FROM (
    SELECT waits_on, count(*) AS waiters FROM sqlq_job_rows
    WHERE waits_on > 'empty worker' AND (:gate IS NULL OR waits_on = :gate)
    GROUP BY waits_on ORDER BY 2 DESC, 1 LIMIT 100) w;
