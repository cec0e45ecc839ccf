-- CALL sqlq_enqueue(task, args, options): enqueues one job in the caller's transaction. Returns one row: id.
-- MySQL: an existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants.
-- Locks: as sqlq_insert_jobs.
CREATE PROCEDURE IF NOT EXISTS sqlq_enqueue(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY DEFINER BEGIN
    DECLARE v_id BIGINT;
    CALL sqlq_add_job(p_task, p_args, p_options, v_id);
    SELECT v_id AS id;
END;
