-- The view sqlq_job_rules: what the rules in force ask of a job, apart from the gates, which sqlq_job_gates has as rows. A
-- job lacks keys if a worker must compute the declared ones, as it has none, or only those of an earlier rule.
-- SQLite: jobs of a queue that have one signature have the same gates. is_harmless says that it has never crashed, and is small
-- enough to read ahead. hold_gate is its task's stop, or else its queue's throttle.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_job_rules;
CREATE VIEW sqlq_job_rules AS
SELECT j.id, j.state, j.waits_on, j.wait_kind, j.task, j.queue, j.priority, j.unique_key, t.rerun_interrupted,
       j.concurrency_key AS own_key, coalesce(j.concurrency_limit, 1) AS own_limit,
       iif(t.limit_to IS NULL, NULL, coalesce(t.limit_key, j.limit_key)) AS limit_key, t.limit_to, t.limit_duration,
       iif(t.rate_to IS NULL, NULL, coalesce(t.rate_key, j.rate_key)) AS rate_key, t.rate_to, t.rate_per,
       (t.limit_to IS NOT NULL AND coalesce(t.limit_key, j.limit_key) IS NULL)
           OR (t.rate_to IS NOT NULL AND coalesce(t.rate_key, j.rate_key) IS NULL)
           OR (t.key_rule IS NOT NULL AND t.key_rule IS NOT j.key_rule) AS lacks_keys,
       j.crashes = 0 AND length(CAST(j.args AS BLOB)) <= (SELECT read_ahead_args_bytes FROM sqlq_size_limits) AS is_harmless,
       json_array(j.task, j.concurrency_key, j.concurrency_limit, j.limit_key, j.rate_key) AS signature, j.expires_at, j.fair_key,
       iif(t.is_stopped, 'limit:pysqlq.task/' || coalesce(t.current_name, t.name), throttle.gate) AS hold_gate
FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task
-- The subquery runs once, and with no throttle it spares each job a search. "0" is the character after "/".
LEFT JOIN sqlq_capacities throttle ON throttle.gate = (
    SELECT 'limit:pysqlq.queue/' FROM sqlq_capacities WHERE gate > 'limit:pysqlq.queue/' AND gate < 'limit:pysqlq.queue0') || j.queue;
