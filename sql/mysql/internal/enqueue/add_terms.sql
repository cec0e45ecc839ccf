-- sqlq_add_terms(job_ids): puts the order, debounce, fair key and expiry of new jobs into effect.
-- MySQL: it adds their rows to sqlq_terms, with a note of each key.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_add_terms;
CREATE PROCEDURE sqlq_add_terms(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_is_fair BOOLEAN;

    SELECT is_used INTO v_is_fair FROM sqlq_fairness WHERE id = 1;
    INSERT INTO sqlq_terms (job_id, place, order_key, debounce_line, expires_at)
    SELECT j.id, j.id, j.order_key, CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key), j.expires_at
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.has_terms;
    INSERT INTO sqlq_notes (kind, line, due_at)
    SELECT DISTINCT note.kind, CASE note.kind WHEN 'turn' THEN j.order_key WHEN 'debounce' THEN CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key) END,
           IF(note.kind = 'fair', TIMESTAMP '1970-01-01 00:00:00', v_now)
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN (SELECT 'turn' AS kind UNION ALL SELECT 'debounce' UNION ALL SELECT 'fair') note
    WHERE CASE note.kind WHEN 'turn' THEN j.order_key IS NOT NULL WHEN 'debounce' THEN j.debounce_key IS NOT NULL
                         ELSE j.fair_key <> '' AND NOT v_is_fair END;
END;
