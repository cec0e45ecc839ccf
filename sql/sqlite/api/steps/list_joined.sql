-- list_joined(job_id, name): a row for each job of a join that is still stored as waiting, in the order
-- given. It has the id as given, the task if the job is kept, and the state, which is as in list_related. Then come the result,
-- the first 500 characters of the error, and for a batch that has succeeded, what sqlq_batch_results gives.
-- Locks: none.

-- statement: packed
-- All rows in one JSON value: a Python reader would wait for the interpreter's lock once per row.
SELECT '[' || coalesce(group_concat(joined), '') || ']' FROM (
    SELECT json_array(given.value, j.task, coalesce(j.state, v.state), coalesce(j.result, v.result), substr(coalesce(j.error, v.error), 1, 500),
                      iif(j.task = 'pysqlq.batch', (SELECT b.batch || '' FROM sqlq_batch_results b WHERE b.id = j.id), v.batch)) AS joined
    FROM json_each((SELECT value FROM sqlq_steps WHERE job_id = :job_id AND name = :name AND kind = 'join' AND state = 'waiting')) given
    LEFT JOIN sqlq_aliases a ON a.id = given.value
    LEFT JOIN sqlq_job_rows j ON j.id = coalesce(a.job_id, given.value) LEFT JOIN sqlq_verdicts v ON v.job_id = given.value
    ORDER BY given.key LIMIT -1);
