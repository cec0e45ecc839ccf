-- sqlq_store_errors(process_id, outcomes, except_ids): stores the errors that came with the outcomes of attempts that
-- did not succeed, for the jobs that the process holds and that are not in the list except_ids.
-- Locks: none beyond the jobs, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_store_errors;
CREATE PROCEDURE sqlq_store_errors(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_except_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DECIMAL(20, 6) DEFAULT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6;
    DECLARE v_error_characters, v_listed_error_characters, v_listed_errors INT;

    CALL sqlq_size_limit('error characters', v_error_characters);
    CALL sqlq_size_limit('listed error characters', v_listed_error_characters);
    CALL sqlq_size_limit('listed errors', v_listed_errors);
    UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', error LONGTEXT CHARSET utf8mb4 PATH '$.error')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.error = LEFT(given.error, v_error_characters),
        j.errors = IF(given.outcome IN ('unknown', 'unfit'), j.errors, JSON_REMOVE(
            JSON_ARRAY_APPEND(COALESCE(j.errors, '[]'), '$', JSON_OBJECT(
                -- Without + 0, MariaDB writes the number as a string.
                'attempt', j.attempts, 'at', v_now + 0,
                -- A long error loses its middle, since it starts with its class and ends with the line that raised it.
                'error', IF(CHAR_LENGTH(given.error) <= v_listed_error_characters, given.error, CONCAT(
                    LEFT(given.error, v_listed_error_characters DIV 4), '\n...\n',
                    RIGHT(given.error, v_listed_error_characters * 3 DIV 4 - 5))))),
            IF(JSON_LENGTH(j.errors) >= v_listed_errors, '$[0]', '$.nothing')))
    WHERE given.outcome <> 'finished' AND given.error IS NOT NULL AND j.process_id = p_process_id
      AND FIND_IN_SET(given.id, p_except_ids) IS NOT TRUE;
END;
