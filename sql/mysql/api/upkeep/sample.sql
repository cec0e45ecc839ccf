-- CALL sqlq_sample(oldest_wait): notes the running totals under this minute, once. It forgets the totals, deaths and
-- used forms that are over a day old.
-- Locks: the rows written, which only other dispatchers want.
DROP PROCEDURE IF EXISTS sqlq_sample;
CREATE PROCEDURE sqlq_sample(p_oldest_wait DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now, v_finished, v_retried, v_failed BIGINT;
    DECLARE v_old LONGTEXT CHARSET utf8mb4;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    SELECT taken_at, finished, retried, failed INTO v_now, v_finished, v_retried, v_failed FROM sqlq_totals;
    INSERT IGNORE INTO sqlq_samples (taken_at, finished, retried, failed, oldest_wait)
    VALUES (v_now DIV 60 * 60, v_finished, v_retried, v_failed, p_oldest_wait);
    DELETE FROM sqlq_samples WHERE taken_at BETWEEN 1 AND v_now - 90000;
    -- Deleting by a range would wait for rows that open transactions have added, so the old ones are found first.
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_old FROM (
        SELECT id FROM sqlq_deaths WHERE noticed_at < UTC_TIMESTAMP(6) - INTERVAL 1 DAY LIMIT 1000) deaths;
    DELETE d FROM JSON_TABLE(v_old, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_deaths d FORCE INDEX (PRIMARY) ON d.id = given.id;
    SELECT CONCAT('[', GROUP_CONCAT(JSON_QUOTE(CONVERT(form_key USING utf8mb4))), ']') INTO v_old FROM (
        SELECT form_key FROM sqlq_forms WHERE used_at < UTC_TIMESTAMP(6) - INTERVAL 1 DAY LIMIT 1000) forms;
    DELETE f FROM JSON_TABLE(v_old, '$[*]' COLUMNS (form_key VARCHAR(255) CHARSET utf8mb4 PATH '$')) given
    STRAIGHT_JOIN sqlq_forms f FORCE INDEX (PRIMARY) ON f.form_key = CAST(given.form_key AS BINARY);
    CALL sqlq_end_change(v_own, TRUE);
END;
