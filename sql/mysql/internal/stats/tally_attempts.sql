-- sqlq_tally_attempts(process_id, attempts): adds to the tallies the attempts that are about to end. attempts is a JSON array
-- of objects with id, run_time and outcome. One counts if the process holds its job, and its outcome is 'finished', 'retried'
-- or 'failed'. A bucket is milliseconds, rounded down to one significant digit.
-- Locks: none. It only inserts.
DROP PROCEDURE IF EXISTS sqlq_tally_attempts;
CREATE PROCEDURE sqlq_tally_attempts(p_process_id BIGINT, p_attempts LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);

    INSERT INTO sqlq_tallies (taken_at, task, outcome, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
    SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', v_now), task, outcome,
           TRUNCATE(ran DIV 1000, 1 - LENGTH(ran DIV 1000)), TRUNCATE(waited DIV 1000, 1 - LENGTH(waited DIV 1000)),
           COUNT(*), SUM(ran / 1e6), SUM(waited / 1e6)
    FROM (
        SELECT j.task, given.outcome,
               CAST(GREATEST(LEAST(COALESCE(given.run_time * 1e6, TIMESTAMPDIFF(MICROSECOND, j.started_at, v_now), 0)
                                   + COALESCE(j.earlier_runs * 1e6, 0), 1e15), 0) AS SIGNED) AS ran,
               GREATEST(COALESCE(TIMESTAMPDIFF(MICROSECOND, GREATEST(j.run_at, j.created_at), j.started_at), 0), 0) AS waited
        FROM JSON_TABLE(p_attempts, '$[*]' COLUMNS (
            id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.process_id = p_process_id AND given.outcome IN ('finished', 'retried', 'failed')) attempts
    GROUP BY 2, 3, 4, 5;
END;
