-- CALL sqlq_fold_tallies(most): once the oldest tally is 10 seconds old, adds up to `most` (at most 10,000) of them to the
-- tasks' figures, and forgets the periods that are too old. sqlq_dispatch does this too. Returns one row: folded.
-- Locks: tries the oldest tally, so that callers take turns. Then the figures, in order, which no worker wants.

-- The body of sqlq_fold_tallies, which sqlq_dispatch shares. In a caller's transaction it does nothing, since at REPEATABLE
-- READ its locks on the tallies would hold up workers.
DROP PROCEDURE IF EXISTS sqlq_fold_oldest;
CREATE PROCEDURE sqlq_fold_oldest(p_own BOOLEAN, p_most INT, OUT p_folded INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now BIGINT DEFAULT TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6));
    DECLARE v_first_id BIGINT;
    DECLARE v_most INT;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    SET p_folded = 0;
    SELECT MIN(id) INTO v_first_id FROM sqlq_tallies;
    IF p_own AND v_first_id IS NOT NULL THEN
        SELECT COUNT(*) INTO p_folded FROM sqlq_tallies WHERE id = v_first_id AND ABS(v_now - taken_at) >= 10 FOR UPDATE SKIP LOCKED;
    END IF;
    IF p_folded > 0 THEN
        CALL sqlq_size_limit('jobs per call', v_most);
        SET v_most = LEAST(COALESCE(p_most, v_most), v_most);
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (SELECT id FROM sqlq_tallies ORDER BY id LIMIT v_most) oldest;
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(t.id), ']') INTO p_folded, v_ids
        FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_tallies t FORCE INDEX (PRIMARY) ON t.id = given.id FOR UPDATE /*!80000 OF t */ SKIP LOCKED;
        INSERT INTO sqlq_task_stats (grain, period_at, task, measure, bucket, jobs, seconds, shortest, longest)
        SELECT * FROM (
            SELECT STRAIGHT_JOIN grain, period_at, task, measure, bucket, SUM(jobs) AS more_jobs, SUM(seconds) AS more_seconds,
                   MIN(shortest) AS new_shortest, MAX(longest) AS new_longest
            FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given JOIN sqlq_unfolded u ON u.id = given.id
            GROUP BY 1, 2, 3, 4, 5) summed
        ORDER BY 1, 2, 3, 4, 5
        ON DUPLICATE KEY UPDATE jobs = jobs + more_jobs, seconds = seconds + more_seconds,
            shortest = LEAST(shortest, new_shortest), longest = GREATEST(longest, new_longest);
        DELETE t FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_tallies t FORCE INDEX (PRIMARY) ON t.id = given.id;
        -- A join would read every period of a grain, so each grain gets a statement with a plain range.
        BEGIN
            DECLARE v_grain INT;
            DECLARE v_kept_from BIGINT;
            DECLARE c_grains CURSOR FOR SELECT grain, v_now - longest_span - grain FROM sqlq_grains WHERE grain > 0;
            DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
            OPEN c_grains;
            LOOP
                FETCH c_grains INTO v_grain, v_kept_from;
                DELETE FROM sqlq_task_stats WHERE grain = v_grain AND period_at < v_kept_from;
            END LOOP;
        END;
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_fold_tallies;
CREATE PROCEDURE sqlq_fold_tallies(p_most INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_folded INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_fold_oldest(v_own, p_most, v_folded);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_folded AS folded;
END;
