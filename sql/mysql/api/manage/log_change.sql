-- CALL sqlq_log_change(who, source, what, jobs): adds to the log of changes, and deletes all but its last 10,000 entries. jobs is how
-- many the change reached, or null. who and source are cut to 255 characters, and what to 2,000.
-- Locks: the new row, and waits for those that it deletes.
DROP PROCEDURE IF EXISTS sqlq_log_change;
CREATE PROCEDURE sqlq_log_change(
    p_who LONGTEXT CHARSET utf8mb4, p_source LONGTEXT CHARSET utf8mb4, p_what LONGTEXT CHARSET utf8mb4, p_jobs BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    IF p_who IS NULL OR p_source IS NULL OR p_what IS NULL THEN
        CALL sqlq_refuse('a change needs its who, source and what');
    END IF;
    CALL sqlq_begin_change(v_own);
    INSERT INTO sqlq_changes (changed_at, jobs, who, source, what)
    VALUES (UTC_TIMESTAMP(6), p_jobs, LEFT(p_who, 255), LEFT(p_source, 255), LEFT(p_what, 2000));
    -- Deleting by a range would also lock the row after it.
    SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids
    FROM (SELECT id FROM sqlq_changes ORDER BY id DESC LIMIT 10000 OFFSET 10000) oldest;
    DELETE c FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_changes c FORCE INDEX (PRIMARY) ON c.id = given.id;
    CALL sqlq_end_change(v_own, TRUE);
END;
