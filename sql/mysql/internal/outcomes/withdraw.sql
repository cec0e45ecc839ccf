-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. It has their gates promote again, since one of them
-- may have been next in line.
-- MySQL: it also frees the unique keys of those that are not claimed.
-- Locks: waits for the unique keys first, so that no job is held while a producer is awaited; then the jobs in id order.
DROP PROCEDURE IF EXISTS sqlq_withdraw;
CREATE PROCEDURE sqlq_withdraw(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_owners LONGTEXT CHARSET utf8mb4;

    CALL sqlq_delete_unique_keys(p_job_ids, NULL);
    SELECT CONCAT('[', GROUP_CONCAT(IF(j.unique_key IS NOT NULL AND j.process_id IS NULL, j.id, NULL)), ']') INTO v_owners
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
    IF v_owners IS NOT NULL THEN  -- A worker may have handed a job back just before it was locked.
        CALL sqlq_delete_unique_keys(v_owners, NULL);
        -- That reads the caller's snapshot. This finds the owners which are newer, and only a DELETE can read their keys.
        SELECT CONCAT('[', GROUP_CONCAT(given.id), ']') INTO v_owners FROM JSON_TABLE(v_owners, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.unique_key IS NULL OR j.process_id IS NOT NULL;
        DELETE k FROM JSON_TABLE(v_owners, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.unique_key WHERE k.job_id = j.id;
    END IF;
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT g.gate, '1970-01-01' FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_gate_names g ON g.id = given.id
    WHERE g.gate IS NOT NULL AND (g.state = 'ready' OR g.waits_on IS NOT NULL);
END;
