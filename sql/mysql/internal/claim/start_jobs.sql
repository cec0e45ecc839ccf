-- sqlq_start_jobs(process_id, job_ids, start_within): claims admitted jobs. They take their places at their gates, and free
-- their unique keys.
-- A place is held for start_within longer, since the job's code may start that much later. A rate's window is always a
-- little longer, for a worker that promises no such time.
-- MySQL: a job that lacks keys is claimed only to have them computed.
-- Locks: none beyond the jobs, their keys and their gates, which the caller holds.

-- Takes the places at rates of jobs that have just been claimed, in one row for each gate.
DROP PROCEDURE IF EXISTS sqlq_count_starts;
CREATE PROCEDURE sqlq_count_starts(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_slots INT;
    DECLARE v_crowded LONGBLOB;

    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT MIN(j.id), j.rate_gate, j.rate_until, COUNT(*) FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.rate_gate IS NOT NULL GROUP BY j.rate_until, j.rate_gate;

    CALL sqlq_size_limit('slots per rate', v_most_slots);
    SELECT GROUP_CONCAT(DISTINCT HEX(s.gate)) INTO v_crowded FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (to_release) ON s.job_id = j.id AND s.gate = j.rate_gate AND s.expires_at = j.rate_until
    WHERE (SELECT COUNT(*) FROM sqlq_slots too FORCE INDEX (to_count) WHERE too.gate = s.gate) > v_most_slots;
    WHILE v_crowded <> '' DO
        CALL sqlq_merge_rate_slots(UNHEX(SUBSTRING_INDEX(v_crowded, ',', 1)));
        SET v_crowded = SUBSTRING(v_crowded, LENGTH(SUBSTRING_INDEX(v_crowded, ',', 1)) + 2);
    END WHILE;
END;

DROP PROCEDURE IF EXISTS sqlq_start_jobs;
CREATE PROCEDURE sqlq_start_jobs(p_process_id BIGINT, p_job_ids LONGTEXT CHARSET utf8mb4, p_start_within DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_claims LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_limit, v_any_rate, v_any_key BOOLEAN;

    -- The rules are read apart from the UPDATE, which would lock them against a publish.
    SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(
               r.id, r.lacks_keys + 0, (COALESCE(r.own_key, r.limit_key, r.hold_gate) IS NOT NULL) + 0, HEX(r.unique_key), HEX(r.rate_key),
               ROUND((COALESCE(c.per, r.rate_per) + GREATEST(COALESCE(p_start_within, 0), LEAST(COALESCE(c.per, r.rate_per) * 0.02, 0.1))) * 1e6))), ']'),
           COUNT(COALESCE(r.own_key, r.limit_key, r.hold_gate)) > 0, COUNT(r.rate_key) > 0, COUNT(r.unique_key) > 0
    INTO v_claims, v_any_limit, v_any_rate, v_any_key
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_rules r ON r.id = given.id
    LEFT JOIN sqlq_capacities c ON c.gate = CONCAT('rate:', r.rate_key);
    UPDATE JSON_TABLE(v_claims, '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', lacks_keys INT PATH '$[1]', has_limit INT PATH '$[2]', unique_key VARCHAR(1024) CHARSET ascii PATH '$[3]',
        rate_key VARCHAR(1024) CHARSET ascii PATH '$[4]', rate_lasts DOUBLE PATH '$[5]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = 'claimed', j.process_id = p_process_id, j.attempts = j.attempts + 1, j.started_at = v_now,
        j.needs_keys = given.lacks_keys, j.holds_slot = given.has_limit AND NOT given.lacks_keys,
        j.unique_key = IF(given.lacks_keys, j.unique_key, NULL), j.freed_key = IF(given.lacks_keys, NULL, UNHEX(given.unique_key)),
        j.rate_gate = IF(given.lacks_keys, NULL, CONCAT('rate:', UNHEX(given.rate_key))),
        j.rate_until = IF(given.lacks_keys OR given.rate_key IS NULL, NULL, v_now + INTERVAL given.rate_lasts MICROSECOND);

    IF v_any_limit THEN
        INSERT INTO sqlq_slots (job_id, gate, expires_at)
        SELECT g.id, g.gate, v_now + INTERVAL ROUND((g.lasts + COALESCE(p_start_within, 0)) * 1e6) MICROSECOND
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id
        WHERE g.gate IS NOT NULL AND NOT g.is_rate;
    END IF;
    IF v_any_rate THEN
        CALL sqlq_count_starts(p_job_ids);
    END IF;
    IF v_any_key THEN
        CALL sqlq_free_unique_keys(p_job_ids);
    END IF;
END;
