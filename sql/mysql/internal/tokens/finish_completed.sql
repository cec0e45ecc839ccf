-- sqlq_finish_completed(process_id, job_ids, outcomes, OUT finished): finishes jobs with the results in their tokens, or else
-- those in their outcomes. job_ids is a list with commas between.
-- Locks: the caller holds the tokens. Then as sqlq_record_outcomes.
DROP PROCEDURE IF EXISTS sqlq_finish_completed;
CREATE PROCEDURE sqlq_finish_completed(
    p_process_id BIGINT, p_job_ids LONGTEXT CHARSET utf8mb4, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_finished INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_successes LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    SET p_finished = 0;
    REPEAT  -- All the results might not fit in one value, so each round takes about a megabyte of them.
        SELECT CONCAT('[', GROUP_CONCAT(CONCAT('{"outcome":"finished","id":', id, COALESCE(CONCAT(',"run_time":', run_time), ''),
                                               COALESCE(CONCAT(',"result":', JSON_QUOTE(result)), ''), '}')), ']')
        INTO v_successes FROM (
            SELECT t.job_id AS id, COALESCE(t.result, given.result) AS result, given.run_time,
                   SUM(LENGTH(t.result)) OVER (ORDER BY t.job_id) - COALESCE(LENGTH(t.result), 0) AS bytes_before
            FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', run_time DOUBLE PATH '$.run_time', result LONGTEXT CHARSET utf8mb4 PATH '$.result')) given
            STRAIGHT_JOIN sqlq_tokens t FORCE INDEX (PRIMARY) ON t.job_id = given.id STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE FIND_IN_SET(given.id, p_job_ids) AND j.process_id = p_process_id) completed
        WHERE COALESCE(bytes_before, 0) < 1000000;
        IF v_successes IS NOT NULL THEN
            CALL sqlq_record_outcomes(p_process_id, v_successes, v_count);
            SET p_finished = p_finished + v_count;
        END IF;
    UNTIL v_successes IS NULL OR p_finished > LENGTH(p_job_ids) - LENGTH(REPLACE(p_job_ids, ',', '')) END REPEAT;
END;
