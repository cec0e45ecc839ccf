-- sqlq_extend_expiries(note_ids): a job that has absorbed a duplicate expires no earlier than the duplicate would
-- have, and never if that had no expiry.
-- MySQL: a producer must not lock the job, so it calls sqlq_note_absorbed, and this follows the 'expiry' notes.
-- Their after_id is the time in microseconds since 1970, and the highest number stands for never.
-- Locks: the caller holds the notes. Tries the jobs.

-- sqlq_note_absorbed(job_ids, expires_at): leaves an 'expiry' note for each of these jobs that may expire before that time,
-- which is null for never. A job with steps may have set its expiry aside.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_note_absorbed;
CREATE PROCEDURE sqlq_note_absorbed(p_job_ids LONGTEXT CHARSET utf8mb4, p_expires_at DATETIME(6))
SQL SECURITY INVOKER BEGIN
    -- An INSERT would lock the jobs that it read. The caller's snapshot may lack a job.
    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT given.id), ']') INTO p_job_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE j.id IS NULL OR j.is_long OR (j.expires_at IS NOT NULL AND (j.expires_at < p_expires_at) IS NOT FALSE);
    IF p_job_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id)
        SELECT 'expiry', id, UTC_TIMESTAMP(6), COALESCE(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', p_expires_at), 9223372036854775807)
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_extend_expiries;
CREATE PROCEDURE sqlq_extend_expiries(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_epoch DATETIME(6) DEFAULT '1970-01-01';
    DECLARE v_times, v_held, v_done LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(subject_id, micros)), ']') INTO v_times FROM (
        SELECT n.subject_id, MAX(n.after_id) AS micros FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id GROUP BY n.subject_id) latest;
    SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(j.id, given.micros)), ']'), GROUP_CONCAT(j.id) INTO v_times, v_held
    FROM JSON_TABLE(v_times, '$[*]' COLUMNS (id BIGINT PATH '$[0]', micros BIGINT PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    -- GREATEST gives null if either time is.
    UPDATE JSON_TABLE(v_times, '$[*]' COLUMNS (id BIGINT PATH '$[0]', micros BIGINT PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    LEFT JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = j.id LEFT JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = j.id
    SET j.expires_at = GREATEST(j.expires_at, v_epoch + INTERVAL NULLIF(given.micros, 9223372036854775807) MICROSECOND),
        t.expires_at = GREATEST(t.expires_at, v_epoch + INTERVAL NULLIF(given.micros, 9223372036854775807) MICROSECOND),
        l.expires_at = GREATEST(l.expires_at, v_epoch + INTERVAL NULLIF(given.micros, 9223372036854775807) MICROSECOND);

    SELECT CONCAT('[', GROUP_CONCAT(n.id), ']') INTO v_done FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = n.subject_id WHERE j.id IS NULL OR FIND_IN_SET(j.id, v_held);
    CALL sqlq_delete_notes(v_done);
    CALL sqlq_put_off_notes(p_note_ids, TRUE);
END;
