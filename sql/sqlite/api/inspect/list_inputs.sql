-- list_inputs(job_id): a row for each of the job's parents, in the order of its option "after". The state is as in
-- list_related. A parent that succeeded has its result, or else an error if that could not be stored.
-- Locks: none.

-- statement: read
SELECT named_id AS id, state, iif(state = 'finished', result, NULL) AS result, iif(state = 'finished', error, NULL) AS error
FROM sqlq_parents WHERE job_id = :job_id ORDER BY position;
