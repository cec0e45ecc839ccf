-- sqlq_merge_line(job_ids, first_id, last_id, first_at): makes these jobs of one debounce line into one: the first, with the
-- arguments and options of the last. The others' ids stay as its aliases. It is left waiting for a merge.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_merge_line;
CREATE PROCEDURE sqlq_merge_line(p_job_ids LONGTEXT CHARSET utf8mb4, p_first_id BIGINT, p_last_id BIGINT, p_first_at DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_others LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    CALL sqlq_withdraw(p_job_ids);
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', j.order_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.order_key IS NOT NULL;
    UPDATE sqlq_job_rows j STRAIGHT_JOIN sqlq_job_rows l ON l.id = p_last_id
    SET j.args = l.args, j.meta = l.meta, j.queue = l.queue, j.priority = l.priority, j.max_attempts = l.max_attempts,
        j.max_run_time = l.max_run_time, j.concurrency_key = l.concurrency_key, j.concurrency_limit = l.concurrency_limit,
        j.limit_key = l.limit_key, j.rate_key = l.rate_key, j.key_rule = l.key_rule, j.fair_key = l.fair_key, j.order_key = l.order_key,
        j.keeps_turn = l.keeps_turn, j.max_wait = l.max_wait, j.expires_at = l.expires_at, j.latest_id = COALESCE(l.latest_id, l.id),
        j.created_at = p_first_at, j.run_at = COALESCE(LEAST(l.run_at, p_first_at + INTERVAL ROUND(l.max_wait * 1e6) MICROSECOND), l.run_at),
        j.awaits_turn = l.order_key IS NOT NULL, j.state = 'scheduled', j.due_at = NULL, j.wait_kind = 'debounce', j.waits_on = 'debounce',
        j.suspect_group = NULL
    WHERE j.id = p_first_id;
    -- In an order, it stands where its latest enqueue does.
    UPDATE sqlq_terms t STRAIGHT_JOIN sqlq_job_rows j ON j.id = p_first_id
    SET t.place = j.latest_id, t.place_offset = 0, t.order_key = j.order_key, t.expires_at = j.expires_at WHERE t.job_id = p_first_id;

    IF JSON_LENGTH(p_job_ids) > 1 THEN
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_others FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given WHERE id <> p_first_id;
        UPDATE JSON_TABLE(v_others, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (by_job) ON a.job_id = given.id SET a.job_id = p_first_id;
        INSERT INTO sqlq_aliases (id, job_id) SELECT id, p_first_id FROM JSON_TABLE(v_others, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        CALL sqlq_move_signals(v_others);
        CALL sqlq_set_ending('discarded', v_others, NULL, NULL, v_count);
    END IF;
END;
