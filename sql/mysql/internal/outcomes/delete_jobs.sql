-- sqlq_delete_jobs(job_ids, OUT deleted): deletes those of the jobs that no process holds, with what ties them to others.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_delete_jobs;
CREATE PROCEDURE sqlq_delete_jobs(p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_deleted INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any_tie BOOLEAN;

    SELECT EXISTS (SELECT 1 FROM sqlq_edges) OR EXISTS (SELECT 1 FROM sqlq_members) OR EXISTS (SELECT 1 FROM sqlq_batch_counts)
           OR EXISTS (SELECT 1 FROM sqlq_terms) OR EXISTS (SELECT 1 FROM sqlq_aliases) OR EXISTS (SELECT 1 FROM sqlq_long_jobs)
    INTO v_any_tie;
    IF v_any_tie THEN
        CALL sqlq_untie_jobs(p_job_ids, FALSE);
    END IF;
    DELETE j FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.process_id IS NULL;
    SET p_deleted = ROW_COUNT();
END;
