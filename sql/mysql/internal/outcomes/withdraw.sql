-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. It has their gates promote again, since one of them
-- may have been next in line.
-- MySQL: it also frees the unique keys of those that are not claimed.
-- Locks: waits for the unique keys first, so that no job is held while a producer is awaited; then the jobs in id order.
DROP PROCEDURE IF EXISTS sqlq_withdraw;
CREATE PROCEDURE sqlq_withdraw(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_locked INT;

    CALL sqlq_delete_unique_keys(p_job_ids, NULL);
    SELECT COUNT(j.state) INTO v_locked FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
    -- A worker may have handed a job back just before it was locked.
    CALL sqlq_delete_unique_keys(p_job_ids, NULL);
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT g.gate, '1970-01-01' FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_gates g ON g.id = given.id
    WHERE g.gate IS NOT NULL AND (g.state = 'ready' OR g.waits_on IS NOT NULL);
END;
