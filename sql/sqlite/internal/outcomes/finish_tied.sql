-- sqlq_finish_tied(job_ids, process_id, outcomes): the part of sqlq_set_ending that finishes batches, members, parents,
-- dependents and ordered jobs. It adds their number to sqlq_scratch.changed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_finish_tied;
CREATE VIEW sqlq_finish_tied (job_ids, process_id, outcomes) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_finish_tied_call INSTEAD OF INSERT ON sqlq_finish_tied
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_note_endings VALUES ('finished', NEW.job_ids);
    UPDATE sqlq_job_rows
    SET state = 'finished', finished_at = (SELECT now FROM sqlq_clock), process_id = NULL, claim_seq = NULL, claim_rank = NULL,
        holds_slot = 0, unique_key = NULL, freed_key = NULL, rate_gate = NULL, rate_until = NULL, wait_kind = NULL, waits_on = NULL,
        result = o.value ->> 'result', error = substr(o.value ->> 'error', 1, (SELECT error_characters FROM sqlq_size_limits)),
        run_micros = CAST(((o.value ->> 'run_time') + coalesce(earlier_runs, 0)) * 1e6 + 0.5 AS INTEGER)
    FROM json_each(coalesce(NEW.outcomes, NEW.job_ids)) o
    WHERE sqlq_job_rows.id = iif(o.type = 'object', o.value ->> 'id', o.value) AND process_id IS NEW.process_id;
    UPDATE sqlq_scratch SET changed = changed + changes();
    INSERT INTO sqlq_leave_terms VALUES (NEW.job_ids);
    INSERT INTO sqlq_delete_jobs SELECT NEW.job_ids FROM sqlq_settings WHERE NOT preserve_finished_jobs;
END;
