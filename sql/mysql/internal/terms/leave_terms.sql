-- sqlq_leave_terms(job_ids): these jobs have ended, and give up their positions and turns at their order keys. The turns
-- pass on.
-- MySQL: their rows in sqlq_terms go, and each key gets a 'turn' or a 'debounce' note. Each job must have such a row, since at
-- REPEATABLE READ deleting a missing one would lock the gap where new ones go.
-- A job that is alone under its debounce key needs none, since a merge locks it before it holds another back.
-- Only at READ COMMITTED is that sure to be seen.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_leave_terms;
CREATE PROCEDURE sqlq_leave_terms(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any_order BOOLEAN;
    DECLARE v_debounced LONGTEXT CHARSET utf8mb4;

    SELECT COUNT(t.order_key) > 0, CONCAT('[', GROUP_CONCAT(IF(t.debounce_line IS NOT NULL AND (
               /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ <> 'READ-COMMITTED' OR (
                   SELECT TRUE FROM sqlq_terms other FORCE INDEX (to_merge) WHERE other.debounce_line = t.debounce_line AND other.job_id <> t.job_id LIMIT 1)),
               t.job_id, NULL)), ']')
    INTO v_any_order, v_debounced FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id FOR UPDATE /*!80000 OF t */;
    IF v_any_order THEN
        INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', t.order_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id WHERE t.order_key IS NOT NULL FOR UPDATE /*!80000 OF t */;
    END IF;
    IF v_debounced IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'debounce', t.debounce_line FROM JSON_TABLE(v_debounced, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id FOR UPDATE /*!80000 OF t */;
    END IF;
    DELETE t FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id;
END;
