-- sqlq_leave_terms(job_ids): these jobs have ended, and give up their positions and turns at their order keys. The turns
-- pass on.
-- MySQL: their rows in sqlq_terms go, and each key gets a 'turn' note. Each job must have such a row, since at REPEATABLE
-- READ deleting a missing one would lock the gap where new ones go.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_leave_terms;
CREATE PROCEDURE sqlq_leave_terms(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', t.order_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id WHERE t.order_key IS NOT NULL FOR UPDATE /*!80000 OF t */;
    DELETE t FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id;
END;
