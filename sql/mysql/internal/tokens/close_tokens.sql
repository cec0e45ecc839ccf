-- sqlq_close_tokens(process_id, outcomes, OUT finished): deletes the tokens of the claims that these outcomes are about to
-- end, so that nobody can complete them later. Where a token overrules an outcome, it takes the job from the process itself:
--   A job that was completed finishes.
--   A job whose worker says that it called sqlq_complete, but which was not completed, has erred.
-- MySQL: a job whose token an open transaction holds stays claimed, by process -1, with its outcome kept and a note.
-- Locks: if there are tokens, waits for all the outcomes' jobs in id order, and tries the tokens. Then as sqlq_record_outcomes.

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

DROP PROCEDURE IF EXISTS sqlq_close_tokens;
CREATE PROCEDURE sqlq_close_tokens(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_finished INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_held, v_closed, v_busy, v_completed, v_open, v_overruling LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    SET p_finished = 0;
    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT t.job_id), ']'), CONCAT('[', GROUP_CONCAT(j.id ORDER BY j.id), ']') INTO v_ids, v_held
    FROM JSON_TABLE(IF(JSON_VALID(p_outcomes), p_outcomes, '[]'), '$[*]' COLUMNS (id BIGINT PATH '$.id')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id LEFT JOIN sqlq_tokens t FORCE INDEX (PRIMARY) ON t.job_id = j.id
    WHERE j.process_id = p_process_id;
    IF v_ids IS NOT NULL THEN
        SELECT COUNT(j.state) INTO v_count FROM JSON_TABLE(v_held, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
        SELECT CONCAT('[', GROUP_CONCAT(t.job_id), ']'), GROUP_CONCAT(IF(t.job_id IS NULL, given.id, NULL)),
               GROUP_CONCAT(IF(t.is_completed, t.job_id, NULL)), GROUP_CONCAT(IF(NOT t.is_completed, t.job_id, NULL))
        INTO v_closed, v_busy, v_completed, v_open FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        LEFT JOIN sqlq_tokens t FORCE INDEX (PRIMARY) ON t.job_id = given.id FOR UPDATE /*!80000 OF t */ SKIP LOCKED;
    END IF;

    IF v_completed IS NOT NULL THEN
        CALL sqlq_finish_completed(p_process_id, v_completed, p_outcomes, p_finished);
    END IF;
    IF v_open IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(JSON_OBJECT(
                   'id', id, 'outcome', 'errored', 'error', 'Rolled back: the transaction that completed it did not commit',
                   'run_time', run_time)), ']')
        INTO v_overruling FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
            id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', completed VARCHAR(5) PATH '$.completed',
            run_time DOUBLE PATH '$.run_time')) given
        WHERE outcome = 'finished' AND (completed IN ('true', '1') OR p_process_id = -1) AND FIND_IN_SET(id, v_open);
    END IF;
    IF v_overruling IS NOT NULL THEN
        CALL sqlq_record_outcomes(p_process_id, v_overruling, v_count);
    END IF;
    IF v_closed IS NOT NULL THEN
        DELETE t FROM JSON_TABLE(v_closed, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_tokens t FORCE INDEX (PRIMARY) ON t.job_id = given.id;
    END IF;

    IF v_busy IS NOT NULL THEN
        CALL sqlq_mark_long(CONCAT('[', v_busy, ']'));
        UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
            id BIGINT PATH '$.id', whole JSON PATH '$')) given
        STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id AND FIND_IN_SET(given.id, v_busy)
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET l.outcome = given.whole, j.process_id = -1;
        INSERT INTO sqlq_notes (kind, subject_id, due_at)
        SELECT 'commit', id, UTC_TIMESTAMP(6) FROM JSON_TABLE(CONCAT('[', v_busy, ']'), '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
END;
