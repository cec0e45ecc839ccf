-- sqlq_store_keys(process_id, outcomes): stores the keys that came with the 'keyed' outcomes of jobs that a process holds.
-- Locks: none beyond the jobs, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_store_keys;
CREATE PROCEDURE sqlq_store_keys(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_keys LONGTEXT CHARSET utf8mb4;

    -- The rules are read apart from the UPDATE, which would lock them against a publish.
    SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(
               j.id, HEX(COALESCE(CAST(given.limit_key AS BINARY), IF(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.limit_key, NULL))),
               HEX(COALESCE(CAST(given.rate_key AS BINARY), IF(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.rate_key, NULL))),
               HEX(COALESCE(CAST(given.key_rule AS BINARY), t.key_rule)))), ']') INTO v_keys
    FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', limit_key TEXT CHARSET utf8mb4 PATH '$.limit_key',
        rate_key TEXT CHARSET utf8mb4 PATH '$.rate_key', key_rule TEXT CHARSET utf8mb4 PATH '$.key_rule')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE given.outcome = 'keyed' AND j.process_id = p_process_id;
    UPDATE JSON_TABLE(v_keys, '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', limit_key TEXT CHARSET ascii PATH '$[1]', rate_key TEXT CHARSET ascii PATH '$[2]',
        key_rule TEXT CHARSET ascii PATH '$[3]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    SET j.limit_key = UNHEX(given.limit_key), j.rate_key = UNHEX(given.rate_key), j.key_rule = UNHEX(given.key_rule);
END;
