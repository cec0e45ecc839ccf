-- sqlq_review_dependents(job_ids, is_urgent, OUT changed): looks at the parents of blocked dependents, and makes one
-- decision for each:
--   'fail'    One of its parents was not a kept job.
--   'wait'    One has not ended, and the dependent now watches that one.
--   'cancel'  It wanted success, and one did not succeed. It watches that one, in case it is retried.
--   'skip'    It wanted a failure and none failed, or it wanted success and all were skipped.
--   'run'     It goes on to whatever else it waits for: its turn, its time or a worker.
-- The parent that it watches is marked under its lock, so that whoever changes that next leaves a note.
-- MySQL: if that parent is locked, or has just changed, the dependent is left as it was. For urgent notes it also leaves one
-- that would watch a claimed parent. That is likely to end by the next call, and its worker would have to wait for this one.
-- Locks: the caller holds the dependents. Tries the parents that they are to watch.
DROP PROCEDURE IF EXISTS sqlq_review_dependents;
CREATE PROCEDURE sqlq_review_dependents(p_job_ids LONGTEXT CHARSET utf8mb4, p_is_urgent BOOLEAN, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_decisions, v_to_mark, v_skip, v_fail, v_cancel, v_to_report LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_other, v_any_handler BOOLEAN;
    DECLARE v_count INT;

    SELECT COUNT(*), MAX(decision <> 'run'), MAX(state <> 'finished'), CONCAT('[', GROUP_CONCAT(JSON_ARRAY(
               id, decision, COALESCE(parent_id, 0), COALESCE(state, ''), IF(decision IN ('wait', 'cancel') AND is_kept, parent_id, 0))), ']')
    INTO p_changed, v_any_other, v_any_handler, v_decisions FROM (
        SELECT deciding.id, p.parent_id, p.state, p.task IS NOT NULL AS is_kept, CASE
                   WHEN p.parent_id IS NULL THEN 'skip'  -- Only a job that wants a failure waits with no parents.
                   WHEN p.state IS NULL THEN 'fail'
                   WHEN p.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN 'wait'
                   WHEN p.state <> 'finished' AND p.run_when = 'succeeded' THEN 'cancel'
                   WHEN p.state = 'finished' AND p.run_when = 'failed' THEN 'skip'
                   WHEN p.precedence = 65539 AND p.run_when = 'succeeded' THEN 'skip'
                   ELSE 'run' END AS decision
        FROM (SELECT given.id, MIN(e.precedence * 16384 + e.position) % 16384 AS position
              FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
              LEFT JOIN sqlq_parents e ON e.job_id = given.id GROUP BY given.id) deciding
        LEFT JOIN sqlq_parents p ON p.job_id = deciding.id AND p.position = deciding.position) judged
    WHERE NOT (p_is_urgent AND state <=> 'claimed');

    IF v_any_other THEN
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(JSON_ARRAY(d.id, d.decision, d.parent_id, d.state, d.watched_id)), ']'),
               CONCAT('[', GROUP_CONCAT(DISTINCT IF(p.is_watched, NULL, p.id)), ']'), CONCAT('[', GROUP_CONCAT(IF(d.decision = 'skip', d.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(d.decision = 'fail', d.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(d.decision = 'cancel', d.id, NULL)), ']')
        INTO p_changed, v_decisions, v_to_mark, v_skip, v_fail, v_cancel FROM JSON_TABLE(v_decisions, '$[*]' COLUMNS (
            id BIGINT PATH '$[0]', decision VARCHAR(10) PATH '$[1]', parent_id BIGINT PATH '$[2]', state VARCHAR(10) PATH '$[3]',
            watched_id BIGINT PATH '$[4]')) d
        LEFT JOIN sqlq_job_rows p FORCE INDEX (PRIMARY) ON p.id = NULLIF(d.watched_id, 0)
        WHERE d.watched_id = 0 OR (p.state <> 'finished' AND (p.state IN ('failed', 'cancelled')) = (d.decision = 'cancel'))
        FOR UPDATE /*!80000 OF p */ SKIP LOCKED;
    END IF;
    IF v_to_mark IS NOT NULL THEN
        UPDATE JSON_TABLE(v_to_mark, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.is_watched = TRUE;
    END IF;
    UPDATE JSON_TABLE(v_decisions, '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', decision VARCHAR(10) PATH '$[1]', parent_id BIGINT PATH '$[2]', state VARCHAR(10) PATH '$[3]',
        watched_id BIGINT PATH '$[4]')) d
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = d.id
    SET j.state = IF(d.decision = 'run' AND NOT j.awaits_turn, IF(j.run_at > v_now, 'scheduled', 'ready'), 'blocked'),
        j.due_at = IF(d.decision = 'run' AND NOT j.awaits_turn AND j.run_at > v_now, j.run_at, NULL),
        j.run_at = IF(d.decision = 'run', GREATEST(j.run_at, v_now), j.run_at),
        j.awaited_parents = IF(d.decision = 'run', NULL, j.awaited_parents),
        j.wait_kind = IF(d.watched_id = 0, IF(d.decision = 'run' AND j.awaits_turn, 'order', NULL), IF(d.decision = 'wait', 'after', 'retry')),
        j.waits_on = IF(d.decision = 'run' AND j.awaits_turn, CONCAT('order:', j.order_key),
                        CONCAT(IF(d.decision = 'wait', 'job:', 'retry:'), NULLIF(d.watched_id, 0))),
        j.error = CASE d.decision
            WHEN 'fail' THEN CONCAT('Missing parent: job ', d.parent_id, ' was never committed, or is no longer kept')
            WHEN 'cancel' THEN CONCAT('Parent did not succeed: job ', d.parent_id, IF(d.state = 'failed', ' ', ' was '), d.state) END;
    IF v_any_other OR v_any_handler THEN  -- sqlq_yield_turns must see where the parent stands in the job's order.
        INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', j.order_key FROM JSON_TABLE(v_decisions, '$[*]' COLUMNS (id BIGINT PATH '$[0]')) d
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = d.id WHERE j.order_key IS NOT NULL AND j.wait_kind IN ('after', 'order');
    END IF;
    IF v_skip IS NOT NULL THEN
        CALL sqlq_set_ending('finished', v_skip, NULL, NULL, v_count);
    END IF;
    IF v_fail IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(JSON_OBJECT('id', id, 'outcome', 'blocked', 'ending', 'failed')), ']') INTO v_to_report
        FROM JSON_TABLE(v_fail, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        CALL sqlq_enqueue_reports(v_to_report);
        CALL sqlq_set_ending('failed', v_fail, NULL, NULL, v_count);
    END IF;
    IF v_cancel IS NOT NULL THEN
        CALL sqlq_set_ending('cancelled', v_cancel, NULL, NULL, v_count);
    END IF;
END;
