-- sqlq_take_unique_key(task, key, OUT owner_id): takes the key, or finds the job that has it.
-- Locks: the key's row until the caller commits, which keeps the owner from starting before then.
-- Waits for an open transaction that has enqueued under the same key.
DROP PROCEDURE IF EXISTS sqlq_take_unique_key;
CREATE PROCEDURE sqlq_take_unique_key(p_task VARBINARY(255), p_key VARBINARY(512), OUT p_owner_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lock_name VARCHAR(64) DEFAULT CONCAT('sqlq ', LEFT(SHA2(CONCAT(HEX(DATABASE()), HEX(p_task), HEX(p_key)), 256), 40));
    DECLARE v_mine BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN DO RELEASE_LOCK(v_lock_name); RESIGNAL; END;

    -- Two inserts that wait for one row deadlock if it is rolled back, so they wait in single file.
    -- The row's holder must not join the file, and the wait is bounded as InnoDB can't see a cycle through it.
    SELECT COUNT(*) INTO v_mine FROM sqlq_unique_keys
    WHERE task = p_task AND unique_key = p_key AND producer = CONNECTION_ID();
    IF NOT v_mine THEN
        DO GET_LOCK(v_lock_name, 20);
    END IF;
    -- A real change makes the latest row visible to an older snapshot, with no gap lock.
    -- From 11.6.2 MariaDB would, by default, undo the caller's transaction over that.
    /*M!110602 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_unique_keys (task, unique_key, producer) VALUES (p_task, p_key, CONNECTION_ID())
    ON DUPLICATE KEY UPDATE requests = requests + 1, producer = CONNECTION_ID();
    DO RELEASE_LOCK(v_lock_name);
    SELECT job_id INTO p_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key;
END;
