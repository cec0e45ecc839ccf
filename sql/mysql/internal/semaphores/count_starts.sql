-- sqlq_count_starts(job_ids): takes the places at rates of jobs that have just been claimed, in one row for each gate.
-- Locks: the caller holds the jobs and their gates.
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
