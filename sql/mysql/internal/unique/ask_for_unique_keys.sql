-- sqlq_ask_for_unique_keys(task, requests, OUT changes): gives each free key to the first job that asks for it. A request
-- is [stand-in id, key, the owner that the caller's snapshot shows]. changes counts 1 for a new key and 2 for any other.
-- Locks: the keys' rows until the caller commits. Waits for an open transaction that has enqueued under one of them.
DROP PROCEDURE IF EXISTS sqlq_ask_for_unique_keys;
CREATE PROCEDURE sqlq_ask_for_unique_keys(p_task VARBINARY(255), p_requests LONGTEXT CHARSET utf8mb4, OUT p_changes INT)
SQL SECURITY INVOKER BEGIN
    -- sqlq_take_unique_key explains these columns.
    /*M!110602 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_unique_keys (task, unique_key, job_id, producer)
    SELECT p_task, given.wanted_key, given.id, CONNECTION_ID() FROM JSON_TABLE(p_requests, '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', wanted_key VARCHAR(512) CHARSET utf8mb4 PATH '$[1]', seen_id BIGINT PATH '$[2]')) given
    ON DUPLICATE KEY UPDATE
        owner_unseen = COALESCE(job_id, 0) > 0 AND NOT job_id <=> given.seen_id,
        requests = requests + 1, producer = CONNECTION_ID(), job_id = COALESCE(job_id, given.id);
    SET p_changes = ROW_COUNT();
END;
