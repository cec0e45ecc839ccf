-- sqlq_free_rate_places(job_ids, have_run): gives back the places at rates that ending claims don't need. A job that was
-- handed back needs none. One that has run needs its place only for a window from now, which matters where jobs wait and
-- the window is short. A row below zero cancels the first, so this needs no gate's lock, and works after the first has been
-- merged.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_free_rate_places;
CREATE PROCEDURE sqlq_free_rate_places(p_job_ids LONGTEXT CHARSET utf8mb4, p_have_run BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);

    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT held.job_id, held.rate_gate, IF(sign < 0, held.rate_until, v_now + INTERVAL held.needed MICROSECOND), sign * held.jobs
    FROM (SELECT MIN(j.id) AS job_id, COUNT(*) AS jobs, j.rate_gate, j.rate_until, ROUND(MAX(COALESCE(c.per, t.rate_per)) * p_have_run * 1e6) AS needed
          FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
          STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
          LEFT JOIN sqlq_tasks t ON t.name = j.task LEFT JOIN sqlq_capacities c ON c.gate = j.rate_gate
          WHERE j.rate_until > v_now GROUP BY j.rate_until, j.rate_gate) held
    STRAIGHT_JOIN (SELECT -1 AS sign UNION ALL SELECT 1) signs
    WHERE TIMESTAMPDIFF(MICROSECOND, v_now, held.rate_until) > held.needed * 1.02
      AND (NOT p_have_run OR (SELECT TRUE FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = held.rate_gate LIMIT 1));
END;
