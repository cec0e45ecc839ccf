-- sqlq_settle_claims(process_id, outcomes): takes jobs that did not succeed from their process, and puts them back in line
-- or ends them. Jobs that the process does not hold are left alone.
-- SQLite: outcomes is a JSON array.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_settle_claims;
CREATE VIEW sqlq_settle_claims (process_id, outcomes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_settle_claims_call INSTEAD OF INSERT ON sqlq_settle_claims
WHEN NEW.outcomes <> '[]'
BEGIN
    INSERT INTO sqlq_end_claims
    SELECT json_group_array(DISTINCT j.id), o.value ->> 'outcome' NOT IN ('released', 'unknown', 'unfit')
    FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
    WHERE j.process_id IS NEW.process_id AND (j.holds_slot OR coalesce(j.rate_gate, j.freed_key) IS NOT NULL) GROUP BY 2;
    -- A newer job may be waiting for a debounced job's run to end.
    INSERT INTO sqlq_note_debounced
    SELECT json_array(j.id) FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
    WHERE EXISTS (SELECT 1 FROM sqlq_debounced_jobs) AND j.debounce_key IS NOT NULL;
    INSERT INTO sqlq_store_keys VALUES (NEW.process_id, NEW.outcomes);
    REPLACE INTO sqlq_unknown_tasks (process_id, task, queue, priority)
    SELECT NEW.process_id, j.task, j.queue, j.priority FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
    WHERE o.value ->> 'outcome' IN ('unknown', 'keyed') AND j.process_id IS NEW.process_id AND j.task IN (SELECT name FROM sqlq_tasks)
      AND (o.value ->> 'outcome' = 'unknown' OR (SELECT lacks_keys FROM sqlq_job_rules WHERE id = j.id));
    INSERT INTO sqlq_decide_settlement SELECT NEW.process_id, NEW.outcomes, now FROM sqlq_clock;
END;
