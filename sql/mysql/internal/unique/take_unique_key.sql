-- sqlq_take_unique_key(task, key, OUT owner_id): takes the key, or finds the job that has it.
-- A row whose job_id is null is a free key: its job has been claimed. The caller sets job_id if it gets no owner.
-- Locks: the key's row until the caller commits, which keeps the owner from starting before then.
-- Waits for an open transaction that has enqueued under the same key.
DROP PROCEDURE IF EXISTS sqlq_take_unique_key;
CREATE PROCEDURE sqlq_take_unique_key(p_task VARBINARY(255), p_key VARBINARY(512), OUT p_owner_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lock_name VARCHAR(64) DEFAULT CONCAT('sqlq ', LEFT(SHA2(CONCAT(HEX(DATABASE()), HEX(p_task), HEX(p_key)), 256), 40));
    DECLARE v_mine, v_owner_is_gone BOOLEAN;
    DECLARE v_seen_owner_id BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN DO RELEASE_LOCK(v_lock_name); RESIGNAL; END;

    -- A snapshot that has a key also has its job, unless that was deleted by hand. The exception is a key that the
    -- snapshot shows only because this transaction has changed it, and owner_unseen marks those.
    -- The mark outlasts the transaction, so if such a job is then deleted by hand, this one connection still trusts
    -- the key until sqlq_repair frees it. Telling for sure would take a lock on the job, which workers could wait for.
    -- An owner that has expired counts as gone.
    SELECT COALESCE(MAX(k.producer = CONNECTION_ID()), FALSE), MAX(j.id IS NULL),
           MAX(IF(j.id IS NULL AND k.owner_unseen AND k.producer = CONNECTION_ID(), NULL, k.job_id))
    INTO v_mine, v_owner_is_gone, v_seen_owner_id
    FROM sqlq_unique_keys k LEFT JOIN sqlq_job_rows j ON j.id = k.job_id AND (j.expires_at <= UTC_TIMESTAMP(6)) IS NOT TRUE
    WHERE k.task = p_task AND k.unique_key = p_key;

    -- Two inserts that wait for one row deadlock if it is rolled back, so they take a named lock and wait one at a time.
    -- The row's holder must not wait for that lock. The wait is bounded, because InnoDB can't see a deadlock through it.
    IF NOT v_mine THEN
        DO GET_LOCK(v_lock_name, 20);
    END IF;
    -- Changing the row makes its latest version visible to an older snapshot, and takes no gap lock.
    -- From 11.6.2 MariaDB would, by default, undo the caller's transaction for that.
    /*M!110602 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_unique_keys (task, unique_key, producer) VALUES (p_task, p_key, CONNECTION_ID())
    ON DUPLICATE KEY UPDATE requests = requests + 1, producer = CONNECTION_ID(),
                            owner_unseen = job_id IS NOT NULL AND NOT job_id <=> v_seen_owner_id;
    DO RELEASE_LOCK(v_lock_name);
    SELECT job_id INTO p_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key;
    IF v_owner_is_gone AND p_owner_id = v_seen_owner_id THEN
        SET p_owner_id = NULL;
    END IF;
END;
