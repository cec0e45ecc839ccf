-- sqlq_tally_attempts(process_id, outcome, attempts, OUT tallied, OUT any_holder): how ending attempts are added to the
-- tallies, with a row for each group of like ones. Times are grouped in buckets, which are their milliseconds rounded down
-- to one significant digit.
-- MySQL: attempts is a JSON array of objects with id, outcome and run_time, of which those count that have this outcome and
-- that the process holds. any_holder says whether one of them has a place at a gate or a unique key, which spares the
-- caller a pass of its own.
-- Locks: none. It only inserts, and one row at a time, since INSERT ... SELECT would lock the table's counter of ids.
DROP PROCEDURE IF EXISTS sqlq_tally_attempts;
CREATE PROCEDURE sqlq_tally_attempts(
    p_process_id BIGINT, p_outcome VARCHAR(10) CHARSET ascii, p_attempts LONGTEXT CHARSET utf8mb4, OUT p_tallied INT, OUT p_any_holder BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now BIGINT DEFAULT TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6));
    DECLARE v_task VARBINARY(255);
    DECLARE v_run_bucket, v_wait_bucket, v_jobs BIGINT;
    DECLARE v_ran, v_waited DOUBLE;
    DECLARE v_holds BOOLEAN;
    DECLARE c_groups CURSOR FOR
        SELECT task, TRUNCATE(ran DIV 1000, 1 - LENGTH(ran DIV 1000)), TRUNCATE(waited DIV 1000, 1 - LENGTH(waited DIV 1000)),
               COUNT(*), SUM(ran / 1e6), SUM(waited / 1e6), MAX(holds)
        FROM (
            SELECT j.task, j.holds_slot OR COALESCE(j.rate_gate, j.freed_key, j.unique_key) IS NOT NULL AS holds,
                   CAST(GREATEST(LEAST(COALESCE(given.run_time * 1e6, TIMESTAMPDIFF(MICROSECOND, j.started_at, UTC_TIMESTAMP(6)), 0)
                                       + COALESCE(j.earlier_runs * 1e6, 0), 1e15), 0) AS SIGNED) AS ran,
                   GREATEST(COALESCE(TIMESTAMPDIFF(MICROSECOND, IF(j.run_at > j.created_at, j.run_at, j.created_at), j.started_at), 0), 0) AS waited
            FROM JSON_TABLE(p_attempts, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE j.process_id = p_process_id AND CAST(given.outcome AS BINARY) = p_outcome LIMIT 10000000) attempts
        GROUP BY 1, 2, 3 ORDER BY NULL;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;

    SET p_tallied = 0, p_any_holder = FALSE;
    OPEN c_groups;
    LOOP
        FETCH c_groups INTO v_task, v_run_bucket, v_wait_bucket, v_jobs, v_ran, v_waited, v_holds;
        INSERT INTO sqlq_tallies (taken_at, outcome, task, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
        VALUES (v_now, p_outcome, v_task, v_run_bucket, v_wait_bucket, v_jobs, v_ran, v_waited);
        SET p_tallied = p_tallied + v_jobs, p_any_holder = p_any_holder OR v_holds;
    END LOOP;
END;
