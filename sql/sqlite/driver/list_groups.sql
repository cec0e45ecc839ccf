-- list_groups(): a row for each gate at which a whole limit or rate can be overridden, with whether it
-- is divided by a key. A key that only a job has named is not among them.
-- Locks: none.

-- statement: read
SELECT gate, max(has_key) AS has_key FROM sqlq_task_groups GROUP BY gate;
