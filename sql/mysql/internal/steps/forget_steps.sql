-- sqlq_forget_steps(job_ids): deletes the steps, checkpoints and signals of jobs that go or start afresh.
-- A signal that is not committed yet has a note, which sees to it later.
-- Locks: the caller holds the jobs, if they are still there.
DROP PROCEDURE IF EXISTS sqlq_forget_steps;
CREATE PROCEDURE sqlq_forget_steps(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DELETE l FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id;
    DELETE s FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id;
    CALL sqlq_drop_signals(p_job_ids);
END;
