-- sqlq_decide_settlement(process_id, outcomes, absorbing, left_tasks, OUT settlements): what follows for a claim that did
-- not succeed. Its fate is one of these:
--   'cancelled', 'discarded', 'failed', 'no rerun', 'culprit'  The job ends; the last two fail it.
--   'retry', 'snoozed', 'unknown'                              It runs again after a wait.
--   'waiting'                                                  It runs again after its sleep, its signal or its join.
--   'suspect'                                                  It runs again apart from other jobs.
--   'released'                                                 It goes back to where it was.
-- MySQL: it decides for all the process's outcomes, and gives a JSON array of objects. One has an error only where the
-- queue has its own words for what happened.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_decide_settlement;
CREATE PROCEDURE sqlq_decide_settlement(
    p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_absorbing LONGTEXT CHARSET utf8mb4, p_left_tasks LONGTEXT CHARSET utf8mb4,
    OUT p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);

    WITH held AS (
        SELECT j.id, j.attempts, j.crashes, j.lone_crashes, j.needs_keys, j.cancel_requested, j.suspect_group, given.wait, given.company, given.run_time,
               TIMESTAMPDIFF(MICROSECOND, COALESCE(j.unknown_since, v_now), v_now) / 1e6 AS unknown_for,
               IF(given.outcome = 'keyed' AND r.lacks_keys, 'unknown', given.outcome) AS outcome,
               given.outcome = 'keyed' AND r.lacks_keys AS has_wrong_keys, given.error IS NOT NULL AS has_error,
               r.rerun_interrupted, r.allowed_attempts, FIND_IN_SET(HEX(j.task), p_left_tasks) AS is_left,
               ROW_NUMBER() OVER (PARTITION BY j.id ORDER BY given.position) AS number
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
            position FOR ORDINALITY, id BIGINT PATH '$.id', outcome VARCHAR(40) CHARSET utf8mb4 PATH '$.outcome',
            error LONGTEXT CHARSET utf8mb4 PATH '$.error', wait DOUBLE PATH '$.wait', company INT PATH '$.company',
            run_time DOUBLE PATH '$.run_time')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id STRAIGHT_JOIN sqlq_job_rules r ON r.id = j.id
        WHERE given.outcome <> 'finished' AND j.process_id = p_process_id
    ), chosen AS (
        SELECT h.*, CASE
            WHEN outcome = 'gave up' THEN 'failed'
            WHEN cancel_requested THEN 'cancelled'
            WHEN outcome IN ('discarded', 'failed', 'snoozed', 'waiting') THEN outcome
            WHEN outcome = 'will retry' THEN 'retry'
            WHEN outcome IN ('errored', 'timed out') THEN IF(attempts >= allowed_attempts, 'failed', 'retry')
            -- Another worker may know the task, so the job need not wait.
            WHEN outcome = 'unknown' AND is_left THEN 'released'
            WHEN outcome IN ('unknown', 'unfit') THEN IF(unknown_for >= 3600, 'failed', 'unknown')
            WHEN outcome IN ('released', 'keyed') THEN 'released'
            WHEN NOT needs_keys AND NOT rerun_interrupted THEN 'no rerun'
            WHEN outcome = 'crashed alone' AND lone_crashes >= 2 THEN 'culprit'
            WHEN outcome = 'stalled' OR (outcome <> 'interrupted' AND (crashes >= 1 OR suspect_group IS NOT NULL)) THEN 'suspect'
            ELSE 'released' END AS choice
        FROM held h WHERE number = 1 LIMIT 10000000  -- A limit keeps each choice from being computed anew wherever it is named.
    ), fated AS (
        -- A job claimed only for its keys still owns its unique key, and can't end while a producer relies on it.
        SELECT c.*, IF(FIND_IN_SET(id, p_absorbing) AND choice IN ('cancelled', 'discarded', 'failed', 'no rerun', 'culprit'),
                       'released', choice) AS fate
        FROM chosen c
    )
    SELECT CONCAT('[', GROUP_CONCAT(JSON_OBJECT(
        'id', id, 'outcome', outcome, 'fate', fate, 'run_time', run_time,
        'ending', CASE WHEN fate IN ('failed', 'no rerun', 'culprit') THEN 'failed' WHEN fate IN ('cancelled', 'discarded') THEN fate END,
        'wait', CASE fate WHEN 'retry' THEN COALESCE(wait, 5 + POWER(attempts, 4)) WHEN 'snoozed' THEN wait WHEN 'suspect' THEN 0
                          WHEN 'unknown' THEN LEAST(5 + unknown_for, 60) END,
        -- Each time, the suspects are split in two, until the one to blame is alone.
        'suspect_group', CASE fate WHEN 'released' THEN suspect_group WHEN 'suspect' THEN
            LEAST(GREATEST((COALESCE(company, 1) + 1) DIV 2, 1), COALESCE(suspect_group, 2147483647)) END,
        'error', CASE WHEN fate = 'no rerun' THEN 'Interrupted: its process ended, and the task does not allow a rerun'
                      WHEN fate = 'culprit' THEN 'Crashed: its process died 3 times while running no other job'
                      WHEN outcome IN ('crashed', 'crashed alone') THEN 'Crashed: its process died'
                      WHEN has_wrong_keys THEN 'Unknown task: its limit or rate is from another release than the worker''s' END,
        'is_reported', (NOT needs_keys AND (outcome IN ('crashed', 'crashed alone') OR fate = 'no rerun'
                                            OR (has_error AND outcome IN ('timed out', 'interrupted', 'stalled')))) + 0)), ']')
    INTO p_settlements FROM fated;
END;
