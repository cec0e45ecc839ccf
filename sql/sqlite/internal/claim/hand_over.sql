-- sqlq_hand_over(process_id, seq, outcomes, idle, start_within): a shortcut for a low limit with a long line, where each
-- call would free a place, promote a waiter and admit it. When nothing else is ready, the place of a job that has succeeded
-- goes straight to the first waiter, which is claimed. It does only what the usual routines would, and leaves any doubtful
-- case to them.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_hand_over;
CREATE VIEW sqlq_hand_over (process_id, seq, outcomes, idle, start_within) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_hand_over_call INSTEAD OF INSERT ON sqlq_hand_over
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'limit')
 AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim WHERE state = 'ready')
 AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows WHERE wait_kind = 'suspect')
 AND iif(json_valid(NEW.outcomes), json_array_length(NEW.outcomes), 0) BETWEEN 1 AND min(NEW.idle, 4)
 AND NOT EXISTS (SELECT 1 FROM json_each(NEW.outcomes) WHERE value ->> 'outcome' IS NOT 'finished')
 AND (SELECT suspect_id IS NULL AND suspects IS NOT 'only' FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    INSERT INTO sqlq_hand_over_slot
    SELECT NEW.process_id, NEW.seq, NEW.start_within, s.id, s.gate, j.id
    FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id' CROSS JOIN sqlq_slots s ON s.job_id = j.id
    WHERE j.process_id IS NEW.process_id AND j.holds_slot AND NOT j.is_watched AND j.place IS NULL AND j.rate_gate IS NULL
      AND (s.expires_at <= (SELECT now FROM sqlq_clock)) IS NOT TRUE;
END;

DROP VIEW IF EXISTS sqlq_hand_over_slot;
CREATE VIEW sqlq_hand_over_slot (process_id, seq, start_within, slot_id, gate, job_id) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_hand_over_slot_call INSTEAD OF INSERT ON sqlq_hand_over_slot
WHEN (SELECT count(*) FROM sqlq_slots WHERE job_id = NEW.job_id) = 1
BEGIN
    UPDATE sqlq_slots SET job_id = next.id, expires_at = (SELECT now FROM sqlq_clock) + next.lasts + coalesce(NEW.start_within, 0)
    FROM sqlq_scratch, sqlq_job_gates next
    WHERE sqlq_slots.id = NEW.slot_id
      AND next.id = (SELECT id FROM sqlq_job_rows WHERE waits_on = NEW.gate ORDER BY queue, priority, fair_key, id LIMIT 1)
      AND next.gate = NEW.gate AND coalesce(next.rate_key, next.unique_key, next.expires_at, next.hold_gate) IS NULL
      AND (next.own_key IS NULL OR next.limit_key IS NULL)
      AND (tasks IS NULL OR (next.task IN (SELECT value FROM json_each(tasks))) = is_listed)
      AND (tasks ->> '$[#-1]' IS NOT '' OR (SELECT NOT needs_workflows FROM sqlq_job_rows WHERE id = next.id))
      AND next.capacity = (SELECT sum(s.places) FROM sqlq_slots s WHERE s.gate = NEW.gate AND s.job_id IS NOT NULL
                           AND (s.expires_at IS NULL OR s.expires_at > (SELECT now FROM sqlq_clock)))
      AND EXISTS (SELECT 1 FROM sqlq_serves s WHERE s.process_id = NEW.process_id AND next.queue BETWEEN s.first_name AND s.last_name
                                                AND next.priority BETWEEN s.min_priority AND s.max_priority)
      AND next.queue NOT IN (SELECT queue FROM sqlq_pauses)
      AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue > next.queue)
      AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = next.queue AND priority = next.priority AND fair_key > next.fair_key);
    UPDATE sqlq_job_rows
    SET state = 'claimed', process_id = NEW.process_id, claim_seq = NEW.seq, attempts = attempts + 1,
        started_at = (SELECT now FROM sqlq_clock), holds_slot = 1, wait_kind = NULL, waits_on = NULL, claim_rank = (
            SELECT min(position) FROM sqlq_process_queues WHERE process_id = NEW.process_id AND queue BETWEEN first_name AND last_name)
    WHERE id = (SELECT nullif(job_id, NEW.job_id) FROM sqlq_slots WHERE id = NEW.slot_id);
END;
