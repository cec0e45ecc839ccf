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
    INSERT INTO sqlq_store_keys VALUES (NEW.process_id, NEW.outcomes);
    REPLACE INTO sqlq_unknown_tasks (process_id, task, queue, priority)
    SELECT NEW.process_id, j.task, j.queue, j.priority FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
    WHERE o.value ->> 'outcome' IN ('unknown', 'keyed') AND j.process_id IS NEW.process_id AND j.task IN (SELECT name FROM sqlq_tasks)
      AND (o.value ->> 'outcome' = 'unknown' OR (SELECT lacks_keys FROM sqlq_job_rules WHERE id = j.id));
    -- These are the jobs that sqlq_decide_settlement is about to fail unstarted. Afterwards they may be deleted.
    INSERT INTO sqlq_enqueue_reports
    SELECT json_group_array(json_object('id', id, 'outcome', outcome, 'ending', 'failed', 'error', error)) FROM (
        SELECT j.id, j.task, o.value ->> 'error' AS error,
               iif(o.value ->> 'outcome' = 'keyed' AND (SELECT lacks_keys FROM sqlq_job_rules WHERE id = j.id), 'unknown', o.value ->> 'outcome') AS outcome
        FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id'
        WHERE o.value ->> 'outcome' IN ('unknown', 'unfit', 'keyed') AND j.process_id IS NEW.process_id AND NOT j.cancel_requested
          AND (SELECT now FROM sqlq_clock) - j.unknown_since >= 3600 GROUP BY j.id)
    WHERE outcome = 'unfit' OR (outcome = 'unknown' AND task NOT IN (SELECT task FROM sqlq_left_tasks WHERE process_id = NEW.process_id));
    INSERT INTO sqlq_decide_settlement SELECT NEW.process_id, NEW.outcomes, now FROM sqlq_clock;
END;
