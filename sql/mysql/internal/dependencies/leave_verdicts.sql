-- sqlq_leave_verdicts(pairs, last_dependent, note_kind): for each [id that dependents name, its job] records how the job
-- ended.
-- A parent and its last dependent may go in overlapping transactions, so each leaves a note of the verdict.
-- The file also has sqlq_drop_aliases, which does this for the aliases of a job.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_leave_verdicts;
CREATE PROCEDURE sqlq_leave_verdicts(p_pairs LONGTEXT CHARSET utf8mb4, p_last_dependent BIGINT, p_note_kind VARCHAR(10) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    INSERT IGNORE INTO sqlq_verdicts (job_id, last_dependent, state, result, error, was_skipped, batch)
    SELECT given.id, p_last_dependent, IF(j.state IN ('finished', 'failed', 'cancelled'), j.state, 'discarded'), j.result,
           IF(j.state = 'finished', j.error, NULL), j.state = 'finished' AND j.attempts = 0 AND j.task <> 'pysqlq.batch',
           IF(j.task = 'pysqlq.batch', (SELECT b.batch FROM sqlq_batch_results b WHERE b.id = j.id), NULL)
    FROM JSON_TABLE(p_pairs, '$[*]' COLUMNS (id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.job_id;
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT p_note_kind, id, UTC_TIMESTAMP(6) FROM JSON_TABLE(p_pairs, '$[*]' COLUMNS (id BIGINT PATH '$[0]')) given;
END;

-- sqlq_drop_aliases(job_ids, last_dependent): deletes the aliases of jobs that are going. One that an edge or a join names leaves its
-- job's verdict, as each does if last_dependent is above every id.
-- Locks: the caller holds the jobs, if they are still there.
DROP PROCEDURE IF EXISTS sqlq_drop_aliases;
CREATE PROCEDURE sqlq_drop_aliases(p_job_ids LONGTEXT CHARSET utf8mb4, p_last_dependent BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_named LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(a.id), ']'), CONCAT('[', GROUP_CONCAT(IF(
               p_last_dependent = 9223372036854775807 OR (SELECT TRUE FROM sqlq_edges e FORCE INDEX (by_parent) WHERE e.parent_id = a.id LIMIT 1)
                   OR (SELECT TRUE FROM sqlq_joins k FORCE INDEX (by_joined) WHERE k.joined_id = a.id LIMIT 1),
               CONCAT('[', a.id, ',', a.job_id, ']'), NULL)), ']')
    INTO v_ids, v_named FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (by_job) ON a.job_id = given.id;
    IF v_named IS NOT NULL AND p_last_dependent IS NOT NULL THEN
        CALL sqlq_leave_verdicts(v_named, p_last_dependent, 'verdict');
    END IF;
    DELETE a FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id;
END;
