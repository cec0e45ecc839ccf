-- sqlq_note_endings(ending, job_ids): tells the batches and the dependents of the jobs that one call to sqlq_set_ending
-- changes. Each batch's counts are to follow its members, and each watched job gets a 'parent' note.
-- MySQL: it is called before the change, and leaves a 'count' note for each batch. Jobs with terms leave their lines or join
-- them again, except that sqlq_untie_jobs sees to discarded ones.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_note_endings;
CREATE PROCEDURE sqlq_note_endings(p_ending VARCHAR(10) CHARSET ascii, p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_groups, v_watched_ids, v_moving_ids, v_holders LONGTEXT CHARSET utf8mb4;

    -- The lock makes it read past a caller's snapshot.
    SELECT CONCAT('[', GROUP_CONCAT(CONCAT('[', batch_id, ',', members, ',', failed, ']')), ']'), CONCAT('[', GROUP_CONCAT(watched_ids), ']'),
           CONCAT('[', GROUP_CONCAT(moving_ids), ']'), CONCAT('[', GROUP_CONCAT(holders), ']')
    INTO v_groups, v_watched_ids, v_moving_ids, v_holders FROM (
        SELECT j.batch_id, COUNT(*) AS members, SUM(j.state = 'failed') AS failed, GROUP_CONCAT(IF(j.is_watched, j.id, NULL)) AS watched_ids,
               GROUP_CONCAT(IF(j.has_terms AND p_ending <> 'discarded'
                               AND NOT (j.keeps_turn AND IF(p_ending = 'reopened', j.state = 'failed', p_ending = 'failed')), j.id, NULL)) AS moving_ids,
               GROUP_CONCAT(IF(j.keeps_turn AND p_ending = 'failed', j.id, NULL)) AS holders
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE (j.batch_id IS NOT NULL OR j.is_watched OR j.has_terms) AND CASE p_ending
            WHEN 'finished' THEN TRUE WHEN 'reopened' THEN j.state IN ('failed', 'cancelled')
            ELSE j.process_id IS NULL AND j.state NOT IN ('finished', 'failed', 'cancelled') END
        GROUP BY j.batch_id FOR UPDATE /*!80000 OF j */) batches;
    IF v_groups IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, finished, failed, cancelled)
        SELECT 'count', batch_id, IF(p_ending = 'finished', members, 0),
               CASE p_ending WHEN 'failed' THEN members WHEN 'reopened' THEN -failed ELSE 0 END,
               CASE WHEN p_ending IN ('cancelled', 'discarded') THEN members WHEN p_ending = 'reopened' THEN failed - members ELSE 0 END
        FROM JSON_TABLE(v_groups, '$[*]' COLUMNS (batch_id BIGINT PATH '$[0]', members INT PATH '$[1]', failed INT PATH '$[2]')) given;
    END IF;
    IF v_moving_ids IS NOT NULL AND p_ending = 'reopened' THEN
        CALL sqlq_rejoin_terms(v_moving_ids);
    ELSEIF v_moving_ids IS NOT NULL THEN
        CALL sqlq_leave_terms(v_moving_ids);
    END IF;
    IF v_holders IS NOT NULL THEN  -- A handler may be waiting to pass such a job, and a newer job of its debounce key for it to end.
        CALL sqlq_note_debounced(v_holders);
        INSERT INTO sqlq_notes (kind, line) SELECT 'turn', j.order_key FROM JSON_TABLE(v_holders, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
    END IF;
    IF v_watched_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id) SELECT 'parent', id FROM JSON_TABLE(v_watched_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
END;
