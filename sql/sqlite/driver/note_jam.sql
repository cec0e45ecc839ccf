-- note_jam(process_id, queue, priority): records that all of a worker's threads, or all of its event loop, wait for
-- other jobs. That counts for three seconds. Returns one row: servers, which is how many patterns of other live workers match
-- the queue and the priority, unless those workers are jammed too or the queue is paused.
-- Locks: the write lock.

-- statement: write
UPDATE sqlq_processes SET jammed_at = (SELECT now FROM sqlq_clock) WHERE id = :process_id;
-- statement: read
SELECT count(*) AS servers FROM sqlq_clock, sqlq_live_ranges s
WHERE :queue BETWEEN s.first_name AND s.last_name AND :priority BETWEEN s.min_priority AND s.max_priority
  AND s.suspects IS NOT 'only' AND (s.jammed_at > now - 3) IS NOT TRUE AND :queue NOT IN (SELECT queue FROM sqlq_pauses);
