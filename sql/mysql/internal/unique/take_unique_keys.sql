-- sqlq_take_unique_keys(task, jobs, shared_key, OUT wanted): takes the keys of a group's checked "jobs", inside sqlq_begin.
-- The jobs have no ids yet, so minus its position stands in for each, until sqlq_settle_unique_keys.
-- wanted has a byte for each job, which is 0 for a duplicate and otherwise 1. It is null if all the keys were new.
-- Locks: as sqlq_take_unique_key, for each key.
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
