-- get_terms(job_id): the keys and the expiry of a job that has not finished, the last as seconds since 1970.
-- Locks: none.

-- statement: read
SELECT order_key, keeps_turn, debounce_key, nullif(fair_key, '') AS fair_key, coalesce(j.expires_at, l.expires_at) AS expires_at
FROM sqlq_job_rows j LEFT JOIN sqlq_long_jobs l ON l.job_id = j.id
WHERE id = :job_id AND state <> 'finished';
