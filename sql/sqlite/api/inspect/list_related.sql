-- list_related(job_id, most): rows for the job's 'batch', for up to `most` of each 'parent', and likewise each 'dependent'
-- and each 'child'. A job that is a child has its 'spawner' too, unless `most` is 0.
-- Parents that have not ended come first. Once a parent is no longer kept it has no task, and its state is how it ended,
-- or 'discarded', or null if it never was a kept job. run_when is the dependent's option "when".
-- Locks: none.

-- statement: read
SELECT 'batch' AS relation, j.batch_id AS id, b.task, b.state, b.attempts, NULL AS run_when
FROM sqlq_job_rows j LEFT JOIN sqlq_job_rows b ON b.id = j.batch_id WHERE j.id = :job_id AND j.batch_id IS NOT NULL
UNION ALL SELECT * FROM (
    SELECT 'parent', parent_id, task, state, attempts, run_when FROM sqlq_parents WHERE job_id = :job_id
    ORDER BY (state IN ('scheduled', 'ready', 'blocked', 'claimed')) IS NOT TRUE, position LIMIT :most)
UNION ALL SELECT * FROM (
    SELECT 'dependent', e.job_id, j.task, j.state, j.attempts, e.run_when FROM sqlq_edges e CROSS JOIN sqlq_job_rows j ON j.id = e.job_id
    WHERE e.parent_id = :job_id GROUP BY e.job_id ORDER BY e.job_id LIMIT :most)
UNION ALL
SELECT k.relation, k.id, j.task, coalesce(j.state, v.state), j.attempts, NULL FROM (
    SELECT * FROM (SELECT 'child' AS relation, joined_id AS id FROM sqlq_joins WHERE job_id = :job_id AND is_child ORDER BY joined_id LIMIT :most)
    UNION ALL SELECT * FROM (SELECT 'spawner', job_id FROM sqlq_joins WHERE joined_id = :job_id AND is_child ORDER BY job_id LIMIT :most)) k
LEFT JOIN sqlq_job_rows j ON j.id = k.id LEFT JOIN sqlq_verdicts v ON v.job_id = k.id;
