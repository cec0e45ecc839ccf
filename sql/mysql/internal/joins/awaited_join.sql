-- sqlq_awaited_join(ids, OUT awaited_id): gives one of a join's jobs that has not ended, or else null. They are taken in a
-- scattered order, so that a join of thousands is looked at about ten times, in whatever order they end.
-- MySQL: ids is the value of the join's step.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_awaited_join;
CREATE PROCEDURE sqlq_awaited_join(p_ids LONGTEXT CHARSET utf8mb4, OUT p_awaited_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT MAX(id) INTO p_awaited_id FROM (
        SELECT j.id FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
        LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = COALESCE(a.job_id, given.id)
        WHERE j.finished_at IS NULL ORDER BY given.position * 40503 % 65536 LIMIT 1) chosen;
END;
