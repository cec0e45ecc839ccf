-- The view sqlq_job_gates: for each job, the three gates that it may have to pass in turn (its own concurrency_key,
-- its task's limit and its task's rate), each with its capacity and the seconds that a slot lasts.
-- needs_keys: a worker must compute the declared keys, as the job has none, or only those of an earlier rule.
-- Jobs with one signature get the same verdict.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_gates AS
SELECT j.id, j.state, j.waits_on, j.queue, j.priority,
       CONCAT('limit:', j.concurrency_key) AS own_gate,
       COALESCE(j.concurrency_limit, 1) AS own_capacity,
       s.default_concurrency_control_period AS own_lasts,
       IF(t.limit_to IS NULL, NULL, CONCAT('limit:', COALESCE(t.limit_key, IF(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.limit_key, NULL))))
           AS limit_gate,
       t.limit_to AS limit_capacity,
       COALESCE(t.limit_duration, s.default_concurrency_control_period) AS limit_lasts,
       IF(t.rate_to IS NULL, NULL, CONCAT('rate:', COALESCE(t.rate_key, IF(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.rate_key, NULL))))
           AS rate_gate,
       t.rate_to AS rate_capacity,
       -- The margin covers the uneven delay between a claim and the start of the job's code.
       t.rate_per + LEAST(t.rate_per * 0.02, 0.1) AS rate_lasts,
       (t.limit_to IS NOT NULL AND COALESCE(t.limit_key, j.limit_key) IS NULL)
           OR (t.rate_to IS NOT NULL AND COALESCE(t.rate_key, j.rate_key) IS NULL)
           OR (t.key_rule IS NOT NULL AND NOT t.key_rule <=> j.key_rule) AS needs_keys,
       j.crashes, LENGTH(j.args) AS args_bytes,
       j.unique_key IS NOT NULL OR j.concurrency_key IS NOT NULL
           OR t.limit_to IS NOT NULL OR t.rate_to IS NOT NULL OR t.rerun_interrupted IS FALSE AS has_rules,
       CONCAT_WS(',', HEX(j.task), HEX(j.queue), COALESCE(HEX(j.concurrency_key), ''), COALESCE(j.concurrency_limit, 0),
                 COALESCE(HEX(j.limit_key), ''), COALESCE(HEX(j.rate_key), '')) AS signature
FROM sqlq_job_rows j
JOIN sqlq_settings s ON s.id = 1
LEFT JOIN sqlq_tasks t ON t.name = j.task;
