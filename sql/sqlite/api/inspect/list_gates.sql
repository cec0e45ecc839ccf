-- list_gates(gate): that gate or, given null, up to 100 in use, those with the most waiters first. Each row has
-- the number of waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.

-- statement: read
-- A range can use the indexes whether it holds one gate or all, which "gate IS NULL OR ..." could not.
SELECT name AS gate, waiters, used, (
           SELECT json_group_array(job_id) FROM (
               SELECT DISTINCT job_id FROM sqlq_slots WHERE gate = name AND job_id > 0 AND places > 0 ORDER BY job_id LIMIT 40)) AS holders
FROM (
    SELECT name, sum(waiting) AS waiters, sum(taken) AS used FROM (
        SELECT waits_on AS name, count(*) AS waiting, 0 AS taken FROM sqlq_job_rows
        WHERE wait_kind IN ('limit', 'rate') AND waits_on BETWEEN coalesce(:gate, '') AND coalesce(:gate, char(1114111))
        GROUP BY wait_kind, waits_on
        UNION ALL
        SELECT gate, 0, sum(places) FROM sqlq_slots
        WHERE gate BETWEEN coalesce(:gate, '') AND coalesce(:gate, char(1114111)) AND job_id > 0 GROUP BY gate)
    GROUP BY name ORDER BY 2 DESC, 1 LIMIT 100);
