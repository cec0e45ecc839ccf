-- CALL sqlq_get_terms(job_id): the keys and the expiry of a job that has not finished, the last as seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_get_terms;
CREATE PROCEDURE sqlq_get_terms(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(order_key USING utf8mb4) AS order_key, keeps_turn, CONVERT(debounce_key USING utf8mb4) AS debounce_key,
           CONVERT(NULLIF(fair_key, '') USING utf8mb4) AS fair_key,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', COALESCE(j.expires_at, l.expires_at)) / 1e6 AS expires_at
    FROM sqlq_job_rows j LEFT JOIN sqlq_long_jobs l ON l.job_id = j.id WHERE id = p_job_id AND state <> 'finished';
END;
