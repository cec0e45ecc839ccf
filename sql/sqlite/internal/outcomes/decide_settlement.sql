-- sqlq_decide_settlement(process_id, outcomes, now): what follows for a claim that did not succeed. Its fate is one of
-- these:
--   'cancelled', 'discarded', 'failed', 'no rerun', 'culprit'  The job ends; the last two fail it.
--   'retry', 'snoozed', 'unknown'                              It runs again after a wait.
--   'waiting'                                                  It runs again after its sleep, its signal or its join.
--   'suspect'                                                  It runs again apart from other jobs.
--   'released'                                                 It goes back to where it was.
-- SQLite: it decides for all the process's outcomes, and passes the result to sqlq_apply_settlement.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_decide_settlement;
CREATE VIEW sqlq_decide_settlement (process_id, outcomes, now) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_decide_settlement_call INSTEAD OF INSERT ON sqlq_decide_settlement
BEGIN
    INSERT INTO sqlq_apply_settlement SELECT * FROM (
        WITH held AS MATERIALIZED (
            SELECT j.id, j.task, j.attempts, j.crashes, j.lone_crashes, j.needs_keys, j.cancel_requested, j.suspect_group,
                   NEW.now - coalesce(j.unknown_since, NEW.now) AS unknown_for, t.rerun_interrupted, t.wants_reports,
                   coalesce(j.max_attempts, t.max_attempts, (SELECT max_attempts FROM sqlq_settings)) AS allowed_attempts,
                   o.value ->> 'outcome' AS given, o.value ->> 'error' AS error, o.value ->> 'wait' AS wait, o.value ->> 'company' AS company,
                   o.value ->> 'name' AS name, o.value ->> 'run_time' AS last_run,
                   coalesce(j.earlier_runs, 0) + coalesce(o.value ->> 'run_time', round(NEW.now - j.started_at, 3)) AS ran_for,
                   iif(o.value ->> 'outcome' = 'keyed' AND (SELECT lacks_keys FROM sqlq_job_rules WHERE id = j.id),
                       'unknown', o.value ->> 'outcome') AS outcome
            FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rows j ON j.id = o.value ->> 'id' LEFT JOIN sqlq_tasks t ON t.name = j.task
            WHERE j.process_id IS NEW.process_id GROUP BY j.id
        ), fated AS MATERIALIZED (
            SELECT *, CASE
                WHEN outcome = 'gave up' THEN 'failed'
                WHEN cancel_requested THEN 'cancelled'
                WHEN outcome IN ('discarded', 'failed', 'snoozed', 'waiting') THEN outcome
                WHEN outcome = 'will retry' THEN 'retry'
                WHEN outcome IN ('errored', 'timed out') THEN iif(attempts >= allowed_attempts, 'failed', 'retry')
                -- Another worker may know the task, so the job need not wait.
                WHEN outcome = 'unknown' AND task IN (SELECT task FROM sqlq_left_tasks WHERE process_id = NEW.process_id) THEN 'released'
                WHEN outcome IN ('unknown', 'unfit') THEN iif(unknown_for >= 3600, 'failed', 'unknown')
                WHEN outcome IN ('released', 'keyed') THEN 'released'
                WHEN NOT needs_keys AND NOT rerun_interrupted THEN 'no rerun'
                WHEN outcome = 'crashed alone' AND lone_crashes >= 2 THEN 'culprit'
                WHEN outcome = 'stalled' OR (outcome <> 'interrupted' AND (crashes >= 1 OR suspect_group IS NOT NULL)) THEN 'suspect'
                ELSE 'released' END AS fate
            FROM held
        ), decided AS (
            SELECT id, outcome, fate, name, last_run,
                   iif(last_run IS NOT NULL OR outcome IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'snoozed', 'waiting'),
                       ran_for, NULL) AS run_time,
                   CASE WHEN fate IN ('failed', 'no rerun', 'culprit') THEN 'failed' WHEN fate IN ('cancelled', 'discarded') THEN fate END AS ending,
                   CASE fate WHEN 'retry' THEN coalesce(wait, 5 + 1.0 * attempts * attempts * attempts * attempts) WHEN 'snoozed' THEN wait
                             WHEN 'suspect' THEN 0 WHEN 'unknown' THEN min(5 + unknown_for, 60) END AS wait,
                   -- Each time, the suspects are split in two, until the one to blame is alone.
                   CASE fate WHEN 'suspect' THEN min(max((coalesce(company, 1) + 1) / 2, 1), coalesce(suspect_group, 2147483647))
                             WHEN 'released' THEN suspect_group END AS suspect_group,
                   CASE WHEN fate = 'no rerun' THEN 'Interrupted: its process ended, and the task does not allow a rerun'
                        WHEN fate = 'culprit' THEN 'Crashed: its process died 3 times while running no other job'
                        WHEN outcome IN ('crashed', 'crashed alone') THEN 'Crashed: its process died'
                        WHEN outcome <> given THEN 'Unknown task: its limit or rate is from another release than the worker''s'
                        ELSE error END AS error,
                   wants_reports AND NOT needs_keys AND outcome IN ('crashed', 'crashed alone', 'timed out', 'interrupted', 'stalled') AS wants_report
            FROM fated
        )
        SELECT NEW.process_id, NEW.now,
               json_group_array(json_object('id', id, 'outcome', outcome, 'ending', ending, 'wait', wait, 'suspect_group', suspect_group, 'error', error,
                                            'fate', fate, 'name', name, 'run_time', run_time)),
               json_group_array(json_object('id', id, 'outcome', outcome, 'ending', ending, 'error', error))
                   FILTER (WHERE (wants_report AND error IS NOT NULL) OR (outcome IN ('unknown', 'unfit') AND ending = 'failed')),
               json_group_array(json_object('id', id, 'outcome', 'retried', 'run_time', last_run)) FILTER (WHERE fate = 'retry'),
               json_group_array(json_object('id', id, 'outcome', 'failed', 'run_time', last_run)) FILTER (WHERE ending = 'failed'),
               json_group_array(id) FILTER (WHERE ending = 'failed'),
               json_group_array(id) FILTER (WHERE ending = 'cancelled'), json_group_array(id) FILTER (WHERE ending = 'discarded')
        FROM decided);
END;
