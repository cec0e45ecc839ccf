-- sqlq_take_unique_keys(task, jobs, shared_key, OUT wanted): gives each unique key to the first job of a group that asks for
-- it, unless another job has it.
-- MySQL: it takes a group's checked "jobs", inside sqlq_begin. They have no ids yet, so minus its position stands in for
-- each, until sqlq_settle_unique_keys. wanted has a byte for each job, which is 0 for a duplicate and otherwise 1. It is
-- null if all the keys were new.
-- Locks: as sqlq_take_unique_key, for each key.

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
    -- Under this setting, MariaDB would undo the caller's transaction for that.
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_unique_keys (task, unique_key, producer) VALUES (p_task, p_key, CONNECTION_ID())
    ON DUPLICATE KEY UPDATE requests = requests + 1, producer = CONNECTION_ID(),
                            owner_unseen = job_id IS NOT NULL AND NOT job_id <=> v_seen_owner_id;
    DO RELEASE_LOCK(v_lock_name);
    SELECT job_id INTO p_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key;
    IF v_owner_is_gone AND p_owner_id = v_seen_owner_id THEN
        SET p_owner_id = NULL;
    END IF;
END;

-- sqlq_ask_for_unique_keys(task, requests, OUT changes): gives each free key to the first job that asks for it. A request
-- is [stand-in id, key, the owner that the caller's snapshot shows]. changes counts 1 for a new key and 2 for any other.
-- Locks: the keys' rows until the caller commits. Waits for an open transaction that has enqueued under one of them.
DROP PROCEDURE IF EXISTS sqlq_ask_for_unique_keys;
CREATE PROCEDURE sqlq_ask_for_unique_keys(p_task VARBINARY(255), p_requests LONGTEXT CHARSET utf8mb4, OUT p_changes INT)
SQL SECURITY INVOKER BEGIN
    -- sqlq_take_unique_key explains these columns.
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_unique_keys (task, unique_key, job_id, producer)
    SELECT p_task, given.wanted_key, given.id, CONNECTION_ID() FROM JSON_TABLE(p_requests, '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', wanted_key VARCHAR(512) CHARSET utf8mb4 PATH '$[1]', seen_id BIGINT PATH '$[2]')) given
    ON DUPLICATE KEY UPDATE
        owner_unseen = COALESCE(job_id, 0) > 0 AND NOT job_id <=> given.seen_id,
        requests = requests + 1, producer = CONNECTION_ID(), job_id = COALESCE(job_id, given.id);
    SET p_changes = ROW_COUNT();
END;

DROP PROCEDURE IF EXISTS sqlq_take_unique_keys;
CREATE PROCEDURE sqlq_take_unique_keys(
    p_task VARBINARY(255), p_jobs LONGTEXT CHARSET utf8mb4, p_shared_key VARBINARY(512), OUT p_wanted LONGBLOB)
SQL SECURITY INVOKER BEGIN
    DECLARE v_new, v_known, v_doubtful LONGTEXT CHARSET utf8mb4;
    DECLARE v_lock_wait INT DEFAULT @@innodb_lock_wait_timeout;
    DECLARE v_key_count, v_new_changes, v_known_changes INT;
    DECLARE v_id, v_owner_id BIGINT;
    DECLARE v_key VARBINARY(512);
    DECLARE c_doubtful CURSOR FOR
        SELECT given.id, given.wanted_key FROM JSON_TABLE(CONCAT('[', v_doubtful, ']'), '$[*]' COLUMNS (
            id BIGINT PATH '$[0]', wanted_key VARCHAR(512) CHARSET utf8mb4 PATH '$[1]')) given;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SET SESSION innodb_lock_wait_timeout = v_lock_wait; RESIGNAL; END;

    -- A key is doubtful if its owner can't be seen, which may mean that it was deleted by hand, or has expired.
    CALL sqlq_allow_long_lists();
    SELECT GROUP_CONCAT(IF(is_new, request, NULL)), GROUP_CONCAT(IF(is_new OR is_doubtful, NULL, request)),
           GROUP_CONCAT(IF(is_doubtful, request, NULL)), COUNT(*)
    INTO v_new, v_known, v_doubtful, v_key_count
    FROM (SELECT JSON_ARRAY(0 - CAST(given.position AS SIGNED), COALESCE(given.own_key, CONVERT(p_shared_key USING utf8mb4)),
                            k.job_id) AS request,
                 k.task IS NULL AS is_new, k.job_id IS NOT NULL AND owner.id IS NULL AS is_doubtful
          FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
              position FOR ORDINALITY, own_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) given
          LEFT JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY)
              ON k.task = p_task AND k.unique_key = COALESCE(CAST(given.own_key AS BINARY), p_shared_key)
          LEFT JOIN sqlq_job_rows owner FORCE INDEX (PRIMARY) ON owner.id = k.job_id AND (owner.expires_at <= UTC_TIMESTAMP(6)) IS NOT TRUE
          WHERE given.own_key IS NOT NULL OR p_shared_key IS NOT NULL) asked;

    -- Waiting for a key that another transaction is adding is safe only under the named lock of sqlq_take_unique_key.
    -- So new keys are tried without waiting or, on Oracle's MySQL, for its shortest wait of a second.
    IF v_new IS NOT NULL AND NOT @@innodb_rollback_on_timeout THEN
        SET SESSION innodb_lock_wait_timeout = 1 /*M! - 1 */;
        BEGIN
            DECLARE EXIT HANDLER FOR 1205 SET v_new_changes = NULL;
            CALL sqlq_ask_for_unique_keys(p_task, CONCAT('[', v_new, ']'), v_new_changes);
        END;
        SET SESSION innodb_lock_wait_timeout = v_lock_wait;
    END IF;
    IF v_new_changes IS NULL AND v_new IS NOT NULL THEN
        SET v_doubtful = CONCAT_WS(',', v_doubtful, v_new);
    END IF;
    IF v_known IS NOT NULL THEN
        CALL sqlq_ask_for_unique_keys(p_task, CONCAT('[', v_known, ']'), v_known_changes);
    END IF;
    IF v_doubtful IS NOT NULL THEN
        OPEN c_doubtful;
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND CLOSE c_doubtful;
            LOOP
                FETCH c_doubtful INTO v_id, v_key;
                SELECT MAX(job_id) INTO v_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = v_key AND job_id < 0;
                IF v_owner_id IS NULL THEN  -- No earlier job of this group has it.
                    CALL sqlq_take_unique_key(p_task, v_key, v_owner_id);
                END IF;
                IF v_owner_id IS NULL THEN
                    UPDATE sqlq_unique_keys SET job_id = v_id WHERE task = p_task AND unique_key = v_key;
                END IF;
            END LOOP;
        END;
    END IF;

    IF v_known IS NOT NULL OR v_doubtful IS NOT NULL OR v_new_changes > v_key_count THEN
        SELECT GROUP_CONCAT(IF(k.job_id + CAST(given.position AS SIGNED) <> 0, '0', '1') ORDER BY given.position SEPARATOR '')
        INTO p_wanted
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
            position FOR ORDINALITY, own_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) given
        LEFT JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY)
            ON k.task = p_task AND k.unique_key = COALESCE(CAST(given.own_key AS BINARY), p_shared_key);
    END IF;
END;

-- sqlq_settle_unique_keys(task, jobs, shared_key, wanted, INOUT ids): follows sqlq_take_unique_keys, once the wanted jobs
-- have been added with these ids. Puts the ids in their keys' rows, and gives each duplicate its owner's id in the list.
-- Locks: only rows that this transaction already holds.
DROP PROCEDURE IF EXISTS sqlq_settle_unique_keys;
CREATE PROCEDURE sqlq_settle_unique_keys(
    p_task VARBINARY(255), p_jobs LONGTEXT CHARSET utf8mb4, p_shared_key VARBINARY(512), p_wanted LONGBLOB,
    INOUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_added LONGTEXT CHARSET utf8mb4 DEFAULT CONCAT('[', COALESCE(p_ids, ''), ']');
    DECLARE v_padded LONGBLOB;  -- The same ids at 19 bytes each, which can be indexed without a join.
    DECLARE v_safe_updates BOOLEAN DEFAULT @@sql_safe_updates;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN SET SESSION sql_safe_updates = v_safe_updates; RESIGNAL; END;

    -- The producer's session may refuse an update that starts from a list, although each row is found by its key.
    SET SESSION sql_safe_updates = FALSE;
    UPDATE JSON_TABLE(v_added, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id AND j.unique_key IS NOT NULL
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.unique_key
    SET k.job_id = j.id;
    SET SESSION sql_safe_updates = v_safe_updates;

    IF p_wanted IS NOT NULL THEN
        SELECT GROUP_CONCAT(LPAD(given.id, 19, '0') SEPARATOR '') INTO v_padded
        FROM JSON_TABLE(v_added, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
        SELECT GROUP_CONCAT(COALESCE(owner_id, CAST(SUBSTRING(v_padded, added_count * 19 - 18, 19) AS SIGNED)) ORDER BY position)
        INTO p_ids
        FROM (SELECT given.position, k.job_id AS owner_id,
                     SUM(SUBSTRING(p_wanted, given.position, 1) = '1') OVER (ORDER BY given.position) AS added_count
              FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
                  position FOR ORDINALITY, own_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) given
              LEFT JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY)
                  ON k.task = p_task AND k.unique_key = COALESCE(CAST(given.own_key AS BINARY), p_shared_key)) owned;
    END IF;
END;
