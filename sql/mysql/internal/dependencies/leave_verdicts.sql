-- sqlq_leave_verdicts(pairs, last_dependent, note_kind): for each [id that dependents name, its job] records how the job ended.
-- A parent and its last dependent may go in overlapping transactions, so each leaves a note of the verdict.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_leave_verdicts;
CREATE PROCEDURE sqlq_leave_verdicts(p_pairs LONGTEXT CHARSET utf8mb4, p_last_dependent BIGINT, p_note_kind VARCHAR(10) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    INSERT IGNORE INTO sqlq_verdicts (job_id, last_dependent, state, result, error)
    SELECT given.id, p_last_dependent, IF(j.state IN ('finished', 'failed', 'cancelled'), j.state, 'discarded'), j.result,
           IF(j.state = 'finished', j.error, NULL)
    FROM JSON_TABLE(p_pairs, '$[*]' COLUMNS (id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.job_id;
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT p_note_kind, id, UTC_TIMESTAMP(6) FROM JSON_TABLE(p_pairs, '$[*]' COLUMNS (id BIGINT PATH '$[0]')) given;
END;
