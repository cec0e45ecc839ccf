-- The view sqlq_task_groups: two rows for each task, for its limit and its rate, with what it declares. gate is that
-- of the whole group, or of the task's name where it declares none. task_gate is the one that stops the task alone.
-- Locks: none.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW sqlq_task_groups AS
SELECT name, current_name, CONCAT('limit:pysqlq.task/', current_name) AS task_gate, kind,
       CONCAT(kind, ':', COALESCE(own_key, key_group, current_name)) AS gate, capacity IS NOT NULL AND own_key IS NULL AS has_key,
       capacity IS NOT NULL AS is_declared, capacity, per
FROM (SELECT name, COALESCE(current_name, name) AS current_name, CAST('limit' AS BINARY) AS kind, limit_key AS own_key, limit_group AS key_group,
             IF(is_overridden, declared_limit_to, limit_to) AS capacity, NULL AS per FROM sqlq_tasks
      UNION ALL
      SELECT name, COALESCE(current_name, name), CAST('rate' AS BINARY), rate_key, rate_group,
             IF(is_overridden, declared_rate_to, rate_to), IF(is_overridden, declared_rate_per, rate_per) FROM sqlq_tasks) rules;
