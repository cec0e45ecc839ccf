-- From version 1 of the schema to version 2: each waiting job records the kind of its wait, and each unique key
-- whether its last producer could see its job. MySQL has no ADD COLUMN IF NOT EXISTS, so the statements are prepared.
-- Locks: each altered table for a moment. The rows are filled in beside the running queue.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND column_name = 'wait_kind'),
    'DO 0', 'ALTER TABLE sqlq_job_rows ADD COLUMN wait_kind VARCHAR(20)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_unique_keys' AND column_name = 'owner_unseen'),
    'DO 0', 'ALTER TABLE sqlq_unique_keys ADD COLUMN owner_unseen BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
DEALLOCATE PREPARE sqlq_change;

-- statement: rows
DROP PROCEDURE IF EXISTS sqlq_fill_wait_kind;
CREATE PROCEDURE sqlq_fill_wait_kind()
SQL SECURITY INVOKER BEGIN
    DECLARE v_after_id BIGINT DEFAULT 0;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    SET SESSION group_concat_max_len = 1048576;
    WHILE v_after_id IS NOT NULL DO
        SELECT MAX(id), CONCAT('[', GROUP_CONCAT(IF(is_wrong, id, NULL)), ']') INTO v_after_id, v_ids FROM (
            SELECT id, (wait_kind IS NULL) <> (waits_on IS NULL) AS is_wrong FROM sqlq_job_rows FORCE INDEX (PRIMARY)
            WHERE id > v_after_id ORDER BY id LIMIT 5000) page;
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.wait_kind = IF(j.waits_on = 'empty worker', 'suspect', SUBSTRING_INDEX(j.waits_on, ':', 1));
    END WHILE;
END;
CALL sqlq_fill_wait_kind();
DROP PROCEDURE sqlq_fill_wait_kind;

-- statement: retired
DROP PROCEDURE IF EXISTS sqlq_finish;
DROP PROCEDURE IF EXISTS sqlq_pass_turn;
DROP PROCEDURE IF EXISTS sqlq_release;
DROP PROCEDURE IF EXISTS sqlq_report;
DROP PROCEDURE IF EXISTS sqlq_settle;
DROP PROCEDURE IF EXISTS sqlq_start;
DROP PROCEDURE IF EXISTS sqlq_sweep;
DROP VIEW IF EXISTS sqlq_gates;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
