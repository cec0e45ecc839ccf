-- The view sqlq_job_rules: what the rules in force ask of a job, apart from the gates, which sqlq_job_gates has as rows. A
-- job lacks keys if a worker must compute the declared ones, as it has none, or only those of an earlier rule.
-- MySQL: jobs of a queue that have one signature have the same gates. hold_gate is its task's stop, or else its queue's throttle.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_rules AS
SELECT j.id, j.state, j.waits_on, j.wait_kind, j.queue, j.unique_key, j.crashes, LENGTH(j.args) AS args_bytes, t.rerun_interrupted,
       COALESCE(j.max_attempts, t.max_attempts, s.max_attempts) AS allowed_attempts, j.task, j.priority, j.process_id,
       j.concurrency_key AS own_key, COALESCE(j.concurrency_limit, 1) AS own_limit, s.default_concurrency_control_period,
       IF(t.limit_to IS NULL, NULL, COALESCE(t.limit_key, j.limit_key)) AS limit_key, t.limit_to, t.limit_duration,
       IF(t.rate_to IS NULL, NULL, COALESCE(t.rate_key, j.rate_key)) AS rate_key, t.rate_to, t.rate_per,
       (t.limit_to IS NOT NULL AND COALESCE(t.limit_key, j.limit_key) IS NULL)
           OR (t.rate_to IS NOT NULL AND COALESCE(t.rate_key, j.rate_key) IS NULL)
           OR (t.key_rule IS NOT NULL AND NOT t.key_rule <=> j.key_rule) AS lacks_keys,
       CONCAT_WS(',', HEX(j.task), COALESCE(HEX(j.concurrency_key), ''), COALESCE(j.concurrency_limit, 0),
                 COALESCE(HEX(j.limit_key), ''), COALESCE(HEX(j.rate_key), '')) AS signature, j.expires_at,
       CASE WHEN t.is_stopped THEN CONCAT('limit:pysqlq.task/', COALESCE(t.current_name, t.name)) ELSE throttle.gate END AS hold_gate
FROM sqlq_job_rows j FORCE INDEX (PRIMARY)
JOIN sqlq_settings s ON s.id = 1
LEFT JOIN sqlq_tasks t ON t.name = j.task
LEFT JOIN sqlq_capacities throttle ON throttle.gate = CONCAT('limit:pysqlq.queue/', j.queue);
