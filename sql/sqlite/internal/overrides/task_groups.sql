-- The view sqlq_task_groups: two rows for each task, for its limit and its rate, with what it declares. gate is that
-- of the whole group, or of the task's name where it declares none. task_gate is the one that stops the task alone.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_task_groups;
CREATE VIEW sqlq_task_groups AS
SELECT name, current_name, 'limit:pysqlq.task/' || current_name AS task_gate, kind,
       kind || ':' || coalesce(own_key, key_group, current_name) AS gate, capacity IS NOT NULL AND own_key IS NULL AS has_key,
       capacity IS NOT NULL AS is_declared, capacity, per
FROM (SELECT name, coalesce(current_name, name) AS current_name, 'limit' AS kind, limit_key AS own_key, limit_group AS key_group,
             iif(is_overridden, declared_limit_to, limit_to) AS capacity, NULL AS per FROM sqlq_tasks
      UNION ALL
      SELECT name, coalesce(current_name, name), 'rate', rate_key, rate_group,
             iif(is_overridden, declared_rate_to, rate_to), iif(is_overridden, declared_rate_per, rate_per) FROM sqlq_tasks);
