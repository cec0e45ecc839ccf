-- list_steps(job_id, last, value_characters): what a job has stored, as rows in the order of storing: its last so many
-- steps, and its checkpoint, which has that kind and no name. Where a limit is null, it gives all the steps or whole values.
-- The columns are position, kind, name, state, value, and stored_at and due_at as seconds since 1970.
-- Locks: none.

-- statement: read
SELECT 0 AS position, 'checkpoint' AS kind, NULL AS name, 'done' AS state,
       substr(checkpoint, 1, coalesce(:value_characters, step_bytes_per_job)) AS value, checkpoint_at AS stored_at, NULL AS due_at
FROM sqlq_size_limits, sqlq_long_jobs WHERE job_id = :job_id AND checkpoint IS NOT NULL
UNION ALL
SELECT position, kind, name, iif(kind = 'sleep' AND due_at <= now, 'done', state),
       substr(value, 1, coalesce(:value_characters, step_bytes_per_job)), stored_at, due_at
FROM sqlq_clock, sqlq_size_limits, sqlq_long_jobs l CROSS JOIN sqlq_steps s ON s.job_id = l.job_id
WHERE l.job_id = :job_id AND position > coalesce(l.steps - :last, 0)
ORDER BY position;
