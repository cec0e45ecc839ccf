-- pending(supervisor_id): whether any job that the supervisor's workers serve is due, waiting at a gate
-- or running, or waits for other jobs while any parent, member or ordered job is under way. A job at a gate that is set to 0
-- counts as one in a paused queue does.
-- A draining worker serves nothing, but the jobs that it holds count.
-- Returns one row: pending.
-- Locks: none. One statement, so a job can't slip between two states unseen.

-- statement: read
SELECT EXISTS (
    SELECT 1 FROM (
        SELECT queue, priority, process_id FROM sqlq_job_rows WHERE process_id IS NOT NULL
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE state = 'ready'
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows w
                  WHERE wait_kind IN ('limit', 'rate', 'suspect') AND NOT EXISTS (SELECT 1 FROM sqlq_closed_gates c WHERE c.id = w.id)
        UNION ALL SELECT queue, priority, NULL FROM sqlq_job_rows WHERE due_at <= (SELECT now FROM sqlq_clock)) j
    CROSS JOIN sqlq_serves s
    WHERE s.supervisor_id = :supervisor_id
      AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
      AND (j.process_id IS NOT NULL OR j.queue NOT IN (SELECT queue FROM sqlq_pauses)))
OR EXISTS (SELECT 1 FROM sqlq_notes) OR EXISTS (SELECT 1 FROM sqlq_expiring WHERE expires_at <= (SELECT now FROM sqlq_clock))
OR EXISTS (SELECT 1 FROM sqlq_processes p CROSS JOIN sqlq_job_rows j ON j.process_id = p.id
           WHERE p.supervisor_id = :supervisor_id AND p.is_draining)
-- What a dependent waits for may be with another supervisor's workers.
OR (EXISTS (SELECT 1 FROM sqlq_job_rows j CROSS JOIN sqlq_serves s
            WHERE j.wait_kind IN ('after', 'join', 'order') AND s.supervisor_id = :supervisor_id AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)
    AND EXISTS (
        SELECT 1 FROM (
            SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows WHERE process_id IS NOT NULL
            UNION ALL SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows WHERE state = 'ready'
            UNION ALL SELECT queue, priority, batch_id, is_watched, place FROM sqlq_job_rows w
                      WHERE wait_kind IN ('limit', 'rate') AND NOT EXISTS (SELECT 1 FROM sqlq_closed_gates c WHERE c.id = w.id)) j
        CROSS JOIN sqlq_serves s
        WHERE (j.is_watched OR coalesce(j.batch_id, j.place) IS NOT NULL) AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
          AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority)) AS pending;
