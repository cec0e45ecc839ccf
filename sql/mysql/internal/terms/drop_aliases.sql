-- sqlq_drop_aliases(job_ids, last_dependent): deletes the aliases of jobs that are going. One that a dependent names leaves its
-- job's verdict, as each does if last_dependent is above every id.
-- Locks: the caller holds the jobs, if they are still there.
DROP PROCEDURE IF EXISTS sqlq_drop_aliases;
CREATE PROCEDURE sqlq_drop_aliases(p_job_ids LONGTEXT CHARSET utf8mb4, p_last_dependent BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_named LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(a.id), ']'), CONCAT('[', GROUP_CONCAT(IF(
               p_last_dependent = 9223372036854775807 OR (SELECT TRUE FROM sqlq_edges e FORCE INDEX (by_parent) WHERE e.parent_id = a.id LIMIT 1),
               CONCAT('[', a.id, ',', a.job_id, ']'), NULL)), ']')
    INTO v_ids, v_named FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (by_job) ON a.job_id = given.id;
    IF v_named IS NOT NULL AND p_last_dependent IS NOT NULL THEN
        CALL sqlq_leave_verdicts(v_named, p_last_dependent, 'verdict');
    END IF;
    DELETE a FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id;
END;
