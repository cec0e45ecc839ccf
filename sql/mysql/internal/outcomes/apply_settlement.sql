-- sqlq_apply_settlement(settlements): writes to each job the fate that sqlq_decide_settlement has given it. A job that is
-- to end keeps its state, for sqlq_set_ending to change.
-- MySQL: the errors are written first, by sqlq_store_errors.
-- Locks: none beyond the jobs, which the caller holds.

-- Stores the errors that came with the outcomes of attempts that did not succeed, for the jobs that the process holds and
-- that are not in the list except_ids.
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

DROP PROCEDURE IF EXISTS sqlq_apply_settlement;
CREATE PROCEDURE sqlq_apply_settlement(p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_longest_wait INT;

    CALL sqlq_size_limit('seconds', v_longest_wait);
    UPDATE JSON_TABLE(p_settlements, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', fate VARCHAR(10) PATH '$.fate', ending VARCHAR(10) PATH '$.ending',
        wait DOUBLE PATH '$.wait', suspect_group INT PATH '$.suspect_group', run_time DOUBLE PATH '$.run_time')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    -- A server may assign these in turn or all at once, so none reads a column that comes before it.
    SET j.run_time = IF(given.run_time IS NULL AND given.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'snoozed', 'waiting'),
                        j.run_time,
                        COALESCE(j.earlier_runs, 0) + COALESCE(given.run_time, TIMESTAMPDIFF(MICROSECOND, j.started_at, v_now) / 1e6)),
        j.earlier_runs = CASE
            WHEN given.outcome = 'waiting'
            THEN COALESCE(j.earlier_runs, 0) + COALESCE(given.run_time, TIMESTAMPDIFF(MICROSECOND, j.started_at, v_now) / 1e6)
            WHEN given.run_time IS NULL AND given.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'snoozed')
            THEN j.earlier_runs END,
        j.state = CASE WHEN given.ending IS NOT NULL THEN 'claimed'
                       WHEN given.wait > 0 OR given.suspect_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
        j.suspect_group = given.suspect_group, j.wait_kind = IF(given.suspect_group IS NULL, NULL, 'suspect'),
        j.waits_on = IF(given.suspect_group IS NULL, NULL, 'empty worker'),
        j.process_id = NULL, j.holds_slot = FALSE, j.needs_keys = FALSE, j.freed_key = NULL, j.rate_gate = NULL, j.rate_until = NULL,
        j.started_at = IF(j.attempts > 1 OR given.outcome NOT IN ('released', 'unknown', 'unfit', 'keyed')
                          OR (j.is_long AND (SELECT l.steps > 0 OR l.checkpoint IS NOT NULL FROM sqlq_long_jobs l WHERE l.job_id = j.id)), j.started_at, NULL),
        j.attempts = j.attempts - (
            given.fate = 'released' OR given.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed')),
        j.crashes = j.crashes + (given.outcome IN ('crashed', 'crashed alone')),
        j.lone_crashes = j.lone_crashes + (given.outcome = 'crashed alone'),
        j.run_at = COALESCE(v_now + INTERVAL ROUND(GREATEST(LEAST(given.wait, v_longest_wait), 0) * 1e6) MICROSECOND, j.run_at),
        j.due_at = IF(given.wait > 0, v_now + INTERVAL ROUND(LEAST(given.wait, v_longest_wait) * 1e6) MICROSECOND, NULL),
        j.unknown_since = CASE WHEN given.outcome IN ('unknown', 'unfit') THEN COALESCE(j.unknown_since, v_now)
                               WHEN given.outcome = 'released' THEN j.unknown_since END;
END;
