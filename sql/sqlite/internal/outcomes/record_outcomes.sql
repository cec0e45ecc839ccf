-- sqlq_record_outcomes(process_id, outcomes): records the outcomes of jobs that the process holds, and ignores the rest.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_record_outcomes;
CREATE VIEW sqlq_record_outcomes (process_id, outcomes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_record_outcomes_call INSTEAD OF INSERT ON sqlq_record_outcomes
WHEN NEW.outcomes <> '[]'
BEGIN
    SELECT RAISE(ABORT, 'sqlq: outcomes must be a JSON array')
    WHERE iif(json_valid(NEW.outcomes), json_type(NEW.outcomes) <> 'array', 1);
    INSERT INTO sqlq_tally_attempts SELECT NEW.process_id, 'finished', NEW.outcomes, now FROM sqlq_clock;
    -- If all were tallied as successes, there is no need to look for others.
    INSERT INTO sqlq_settle_claims
    SELECT NEW.process_id, json_group_array(json(iif(
               value ->> 'outcome' IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'discarded', 'snoozed',
                                       'released', 'interrupted', 'stalled', 'unknown', 'unfit', 'keyed', 'waiting'),
               value, RAISE(ABORT, 'sqlq: each outcome needs an "id" and a known "outcome"'))))
    FROM json_each((SELECT NEW.outcomes FROM sqlq_scratch WHERE changed < json_array_length(NEW.outcomes)))
    WHERE value ->> 'outcome' IS NOT 'finished';

    -- The other outcomes are settled, so any of these jobs that the process still holds has succeeded.
    INSERT INTO sqlq_end_claims
    SELECT json_group_array(DISTINCT j.id), 1 FROM json_each((SELECT NEW.outcomes FROM sqlq_slots LIMIT 1)) o
    CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
    WHERE j.process_id IS NEW.process_id
      AND (j.rate_gate IS NOT NULL OR (j.holds_slot AND EXISTS (SELECT 1 FROM sqlq_slots s WHERE s.job_id = j.id)));
    INSERT INTO sqlq_set_ending (ending, process_id, outcomes) VALUES ('finished', NEW.process_id, NEW.outcomes);
END;
