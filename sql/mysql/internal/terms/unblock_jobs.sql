-- sqlq_unblock_jobs(job_ids, wait_kind): these jobs no longer wait for their turn ('order') or a merge ('debounce'). Each
-- goes on to whatever else it waits for: its parents, its turn, its time or a worker.
-- MySQL: with 'after', they no longer wait for their parents. sqlq_review_dependents does that in a statement of its own.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_unblock_jobs;
CREATE PROCEDURE sqlq_unblock_jobs(p_job_ids LONGTEXT CHARSET utf8mb4, p_wait_kind VARCHAR(20) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);

    -- A server may assign each column before it works out the next, so those that others depend on come last.
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.state = CASE WHEN NOT j.wait_kind <=> p_wait_kind THEN j.state WHEN j.awaits_turn AND p_wait_kind <> 'order' THEN 'blocked'
                       WHEN j.run_at > v_now THEN 'scheduled' ELSE 'ready' END,
        j.due_at = CASE WHEN NOT j.wait_kind <=> p_wait_kind THEN j.due_at
                        WHEN j.run_at > v_now AND (p_wait_kind = 'order' OR NOT j.awaits_turn) THEN j.run_at END,
        j.waits_on = CASE WHEN NOT j.wait_kind <=> p_wait_kind THEN j.waits_on
                          WHEN j.awaits_turn AND p_wait_kind <> 'order' THEN CONCAT('order:', j.order_key) END,
        j.wait_kind = CASE WHEN NOT j.wait_kind <=> p_wait_kind THEN j.wait_kind WHEN j.awaits_turn AND p_wait_kind <> 'order' THEN 'order' END,
        j.awaits_turn = j.awaits_turn AND p_wait_kind <> 'order';
END;
