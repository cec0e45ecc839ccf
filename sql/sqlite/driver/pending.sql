-- pending(supervisor_id): whether any job that the supervisor's workers serve is due, waiting at a gate
-- or running, or waits for other jobs while any parent, member or ordered job is under way.
-- Returns one row: pending.
-- Locks: none. One statement, so a job can't slip between two states unseen.

-- statement: read
SELECT EXISTS (
    SELECT 1 FROM (
        SELECT queue, priority, process_id FROM sqlq_job_rows WHERE process_id IS NOT NULL
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE state = 'ready'
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'rate', 'suspect')
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE due_at <= (SELECT now FROM sqlq_clock)) j
    CROSS JOIN sqlq_serves s
    WHERE s.supervisor_id = :supervisor_id
      AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
      AND (j.process_id IS NOT NULL OR j.queue NOT IN (SELECT queue FROM sqlq_pauses)))
OR EXISTS (SELECT 1 FROM sqlq_notes) OR EXISTS (SELECT 1 FROM sqlq_expiring WHERE expires_at <= (SELECT now FROM sqlq_clock))
-- What a dependent waits for may be with another supervisor's workers.
OR (EXISTS (SELECT 1 FROM sqlq_job_rows j CROSS JOIN sqlq_serves s
            WHERE j.wait_kind IN ('after', 'join', 'order') AND s.supervisor_id = :supervisor_id AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)
    AND EXISTS (
        SELECT 1 FROM (
            SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows WHERE process_id IS NOT NULL
            UNION ALL SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows WHERE state = 'ready'
            UNION ALL SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'rate')) j
        CROSS JOIN sqlq_serves s
        WHERE (j.is_watched OR coalesce(j.batch_id, j.place) IS NOT NULL) AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
          AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)) AS pending;
