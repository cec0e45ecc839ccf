-- sqlq_note_debounced(job_ids): leaves a 'debounce' note for the task and key of each of these jobs that has one.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_note_debounced;
CREATE PROCEDURE sqlq_note_debounced(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_notes (kind, line)
    SELECT DISTINCT 'debounce', CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key) FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.debounce_key IS NOT NULL;
END;
