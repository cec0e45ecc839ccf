-- sqlq_apply_settlements(settlements): writes to each job what sqlq_decide_settlements has decided. A job that is to end
-- keeps its state, for sqlq_set_ending to change.
-- Locks: none beyond the jobs, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_apply_settlements;
CREATE PROCEDURE sqlq_apply_settlements(p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_longest_wait INT;

    CALL sqlq_size_limit('seconds', v_longest_wait);
    UPDATE JSON_TABLE(p_settlements, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', step VARCHAR(10) PATH '$.step', ending VARCHAR(10) PATH '$.ending',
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
            given.step = 'released' OR given.outcome NOT IN ('errored', 'timed out', 'will retry', 'gave up', 'failed')),
        j.crashes = j.crashes + (given.outcome IN ('crashed', 'crashed alone')),
        j.lone_crashes = j.lone_crashes + (given.outcome = 'crashed alone'),
        j.run_at = COALESCE(v_now + INTERVAL ROUND(GREATEST(LEAST(given.wait, v_longest_wait), 0) * 1e6) MICROSECOND, j.run_at),
        j.due_at = IF(given.wait > 0, v_now + INTERVAL ROUND(LEAST(given.wait, v_longest_wait) * 1e6) MICROSECOND, NULL),
        j.unknown_since = CASE WHEN given.outcome IN ('unknown', 'unfit') THEN COALESCE(j.unknown_since, v_now)
                               WHEN given.outcome = 'released' THEN j.unknown_since END;
END;
