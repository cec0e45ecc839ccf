-- The view sqlq_job_gates: for each job, the three gates that it may have to pass in turn (its own concurrency_key,
-- its task's limit and its task's rate), each with its capacity and the seconds that a slot lasts.
-- needs_keys: a worker must compute the declared keys, as the job has none, or only those of an earlier rule.
-- Jobs with one signature get the same verdict.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_job_gates;
CREATE VIEW sqlq_job_gates AS
SELECT j.id, j.state, j.waits_on, j.queue, j.priority,
       'limit:' || j.concurrency_key AS own_gate,
       coalesce(j.concurrency_limit, 1) AS own_capacity,
       (SELECT default_concurrency_control_period FROM sqlq_settings) AS own_lasts,
       iif(t.limit_to IS NULL, NULL, 'limit:' || coalesce(t.limit_key, iif(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.limit_key, NULL)))
           AS limit_gate,
       t.limit_to AS limit_capacity,
       coalesce(t.limit_duration, (SELECT default_concurrency_control_period FROM sqlq_settings)) AS limit_lasts,
       iif(t.rate_to IS NULL, NULL, 'rate:' || coalesce(t.rate_key, iif(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.rate_key, NULL)))
           AS rate_gate,
       t.rate_to AS rate_capacity,
       -- The margin covers the uneven delay between a claim and the start of the job's code.
       t.rate_per + min(t.rate_per * 0.02, 0.1) AS rate_lasts,
       (t.limit_to IS NOT NULL AND coalesce(t.limit_key, j.limit_key) IS NULL)
           OR (t.rate_to IS NOT NULL AND coalesce(t.rate_key, j.rate_key) IS NULL)
           OR (t.key_rule IS NOT NULL AND t.key_rule IS NOT j.key_rule) AS needs_keys,
       j.crashes = 0 AND length(CAST(j.args AS BLOB)) <= (SELECT read_ahead_args_bytes FROM sqlq_size_limits) AS harmless,
       j.crashes > 0 OR length(CAST(j.args AS BLOB)) > (SELECT read_ahead_args_bytes FROM sqlq_size_limits)
           OR j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL
           OR t.limit_to IS NOT NULL OR t.rate_to IS NOT NULL OR t.rerun_interrupted IS 0 AS special,
       json_array(j.task, j.queue, j.concurrency_key, j.concurrency_limit, j.limit_key, j.rate_key) AS signature
FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task;
