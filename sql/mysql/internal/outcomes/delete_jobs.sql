-- sqlq_delete_jobs(job_ids, OUT deleted): deletes those of the jobs that no process holds, with their steps, edges, turns
-- and memberships of batches. One that has dependents, or that another has joined or spawned, leaves its verdict. The joins of
-- its own are left to a note.
-- MySQL: their aliases go too, and what other jobs may still need is left to notes.
-- Locks: the caller holds the jobs.

-- Deletes the steps, edges, aliases, turns and memberships of jobs that are about to go. With may_be_stale, every job
-- leaves a verdict, as the caller's snapshot may miss some dependents.
DROP PROCEDURE IF EXISTS sqlq_untie_jobs;
CREATE PROCEDURE sqlq_untie_jobs(p_job_ids LONGTEXT CHARSET utf8mb4, p_may_be_stale BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_last_dependent BIGINT;
    DECLARE v_any_join BOOLEAN;
    DECLARE v_parent_ids, v_joiners, v_batch_ids, v_members, v_merged, v_in_line, v_long LONGTEXT CHARSET utf8mb4;

    CALL sqlq_allow_long_lists();
    SELECT IF(p_may_be_stale, 9223372036854775807, COALESCE(MAX(job_id), 0)), EXISTS (SELECT 1 FROM sqlq_joins) INTO v_last_dependent, v_any_join FROM sqlq_edges;
    SELECT CONCAT('[', GROUP_CONCAT(IF(j.id <= v_last_dependent OR v_any_join, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.task = 'pysqlq.batch', j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(CONCAT('[', j.batch_id, ',', j.id, ']')), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.latest_id > j.id, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.has_terms AND (j.state IN ('scheduled', 'ready', 'blocked', 'claimed') OR (j.state = 'failed' AND j.keeps_turn)),
                                       j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(j.is_long, j.id, NULL)), ']')
    INTO p_job_ids, v_batch_ids, v_members, v_merged, v_in_line, v_long FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.process_id IS NULL FOR UPDATE /*!80000 OF j */;
    SELECT CONCAT('[', GROUP_CONCAT('[', id, ',', id, ']'), ']') INTO v_parent_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    WHERE (p_may_be_stale OR (SELECT TRUE FROM sqlq_edges e FORCE INDEX (by_parent) WHERE e.parent_id = given.id LIMIT 1)
           OR (SELECT TRUE FROM sqlq_joins k FORCE INDEX (by_joined) WHERE k.joined_id = given.id LIMIT 1))
      AND (SELECT TRUE FROM sqlq_aliases a WHERE a.id = given.id) IS NULL;  -- A job that has just become an alias has not ended.

    IF v_any_join OR p_may_be_stale THEN
        SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_joiners FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        WHERE p_may_be_stale OR (SELECT TRUE FROM sqlq_joins k FORCE INDEX (PRIMARY) WHERE k.job_id = given.id LIMIT 1);
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'joins', id, v_now FROM JSON_TABLE(v_joiners, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
    IF v_long IS NOT NULL THEN
        CALL sqlq_forget_steps(v_long);
        INSERT INTO sqlq_notes (kind, subject_id, due_at)  -- An old snapshot may have missed some signals.
        SELECT 'signal', id, v_now FROM JSON_TABLE(v_long, '$[*]' COLUMNS (id BIGINT PATH '$')) given WHERE p_may_be_stale;
    END IF;
    IF v_members IS NOT NULL THEN
        DELETE m FROM JSON_TABLE(v_members, '$[*]' COLUMNS (batch_id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_members m FORCE INDEX (PRIMARY) ON m.batch_id = given.batch_id AND m.job_id = given.job_id;
    END IF;
    IF v_batch_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'count', id, v_now FROM JSON_TABLE(v_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;
    IF v_parent_ids IS NOT NULL THEN
        CALL sqlq_leave_verdicts(v_parent_ids, v_last_dependent, IF(p_may_be_stale, 'untie', 'verdict'));
    END IF;
    IF v_merged IS NOT NULL THEN
        CALL sqlq_drop_aliases(v_merged, v_last_dependent);
    END IF;
    IF v_in_line IS NOT NULL THEN
        CALL sqlq_leave_terms(v_in_line);
        UPDATE JSON_TABLE(v_in_line, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.has_terms = FALSE;
    END IF;
    CALL sqlq_delete_edges(p_job_ids);
END;

DROP PROCEDURE IF EXISTS sqlq_delete_jobs;
CREATE PROCEDURE sqlq_delete_jobs(p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_deleted INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any_tie BOOLEAN;

    SELECT EXISTS (SELECT 1 FROM sqlq_edges) OR EXISTS (SELECT 1 FROM sqlq_members) OR EXISTS (SELECT 1 FROM sqlq_batch_counts)
           OR EXISTS (SELECT 1 FROM sqlq_terms) OR EXISTS (SELECT 1 FROM sqlq_aliases) OR EXISTS (SELECT 1 FROM sqlq_long_jobs)
           OR EXISTS (SELECT 1 FROM sqlq_joins)
    INTO v_any_tie;
    IF v_any_tie THEN
        CALL sqlq_untie_jobs(p_job_ids, FALSE);
    END IF;
    DELETE j FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.process_id IS NULL;
    SET p_deleted = ROW_COUNT();
END;
