-- list_jobs(state, queue, task, low_id, high_id, newest_first, page_size): a page of the jobs whose ids are in
-- a range, ends included, in id order. A null filter matches all.
-- Locks: none.

-- statement: read
WITH matching AS NOT MATERIALIZED (
    SELECT id, task, queue, state, priority, attempts, run_at FROM sqlq_job_rows
    WHERE id BETWEEN :low_id AND :high_id
      AND (:state IS NULL OR state = :state) AND (:queue IS NULL OR queue = :queue) AND (:task IS NULL OR task = :task)
), plan (how) AS (
    -- A parameter can't choose a partial index. So each index has a branch, and those not needed get a limit of 0.
    SELECT CASE WHEN :state IN ('claimed', 'blocked') THEN 'few' WHEN :state IN ('failed', 'cancelled') THEN :state
                ELSE 'scan' END || iif(:newest_first, ' down', ' up')
)
SELECT * FROM (
    SELECT * FROM (SELECT * FROM matching ORDER BY id LIMIT iif('scan up' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (SELECT * FROM matching ORDER BY id DESC LIMIT iif('scan down' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (
        SELECT * FROM matching WHERE state = 'failed' ORDER BY id LIMIT iif('failed up' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (
        SELECT * FROM matching WHERE state = 'failed' ORDER BY id DESC LIMIT iif('failed down' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (
        SELECT * FROM matching WHERE state = 'cancelled' ORDER BY id LIMIT iif('cancelled up' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (
        SELECT * FROM matching WHERE state = 'cancelled' ORDER BY id DESC LIMIT iif('cancelled down' IN plan, :page_size, 0))
    UNION ALL SELECT * FROM (
        SELECT * FROM matching WHERE id IN (
            SELECT id FROM sqlq_job_rows WHERE :state = 'claimed' AND process_id IS NOT NULL
            UNION ALL SELECT id FROM sqlq_job_rows WHERE :state = 'blocked' AND wait_kind IN ('limit', 'after', 'join', 'members', 'order', 'signal'))
        ORDER BY iif(:newest_first, -id, id) LIMIT iif('few up' IN plan OR 'few down' IN plan, :page_size, 0)))
ORDER BY iif(:newest_first, -id, id);
