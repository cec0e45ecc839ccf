-- list_joined(job_id, name): a row for each job of a join that is still stored as waiting, in the order
-- given. It has the id as given, the task if the job is kept, and the state, which is as in list_related. Then come the result,
-- the first 500 characters of the error, and for a batch that has succeeded, what sqlq_batch_results gives.
-- If the results are together larger than a step's value may be, each is an empty string.
-- Locks: none.

-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
WITH joined AS NOT MATERIALIZED (
    SELECT given.key AS position, given.value AS id, j.task, coalesce(j.state, v.state) AS state, coalesce(j.result, v.result) AS result,
           coalesce(j.error, v.error) AS error,
           iif(j.task = 'pysqlq.batch', (SELECT b.batch || '' FROM sqlq_batch_results b WHERE b.id = j.id), v.batch) AS batch
    FROM json_each((SELECT replace(value, '"', '') FROM sqlq_steps WHERE job_id = :job_id AND name = :name AND kind = 'join' AND state = 'waiting')) given
    LEFT JOIN sqlq_aliases a ON a.id = given.value
    LEFT JOIN sqlq_job_rows j ON j.id = coalesce(a.job_id, given.value) LEFT JOIN sqlq_verdicts v ON v.job_id = given.value)
SELECT '[' || coalesce(group_concat(packed), '') || ']' FROM (
    SELECT json_array(id, task, state, iif((SELECT sum(length(CAST(result AS BLOB))) FROM joined) > (SELECT args_bytes FROM sqlq_size_limits), '', result),
                      substr(error, 1, 500), batch) AS packed
    FROM joined ORDER BY position LIMIT -1);
