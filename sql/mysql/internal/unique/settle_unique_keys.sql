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
