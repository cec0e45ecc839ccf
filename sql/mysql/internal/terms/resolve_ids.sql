-- sqlq_resolve_ids(INOUT job_ids): the jobs that a caller's ids stand for. An alias stands for the job that it was merged into, and
-- a debounced job that has not started also for those that it is still to be merged with. An id whose job is
-- not committed stands for nothing, or a change could wait for its producer, or find the job only halfway through.
-- Locks: tries the jobs that the caller's snapshot lacks, which tells those committed since from the rest.
DROP PROCEDURE IF EXISTS sqlq_resolve_ids;
CREATE PROCEDURE sqlq_resolve_ids(INOUT p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_seen, v_unseen LONGTEXT CHARSET utf8mb4;

    SELECT GROUP_CONCAT(j.id), CONCAT('[', GROUP_CONCAT(IF(j.id IS NULL, given.id, NULL)), ']') INTO v_seen, v_unseen
    FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = COALESCE(a.job_id, given.id);
    IF v_unseen IS NOT NULL THEN
        SELECT GROUP_CONCAT(j.id) INTO v_unseen FROM JSON_TABLE(v_unseen, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    END IF;
    SET p_job_ids = CONCAT('[', CONCAT_WS(',', v_seen, v_unseen), ']');
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(id ORDER BY id), ''), ']') INTO p_job_ids FROM (
        SELECT id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        UNION
        SELECT other.id FROM (
            SELECT DISTINCT t.debounce_line FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = j.id WHERE COALESCE(j.started_at, j.finished_at) IS NULL
              AND (SELECT TRUE FROM sqlq_terms twin FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = twin.job_id
                   WHERE twin.debounce_line = t.debounce_line AND w.waits_on = 'debounce' LIMIT 1)) named
        STRAIGHT_JOIN sqlq_terms t FORCE INDEX (to_merge) ON t.debounce_line = named.debounce_line
        STRAIGHT_JOIN sqlq_job_rows other FORCE INDEX (PRIMARY) ON other.id = t.job_id
        WHERE COALESCE(other.started_at, other.finished_at) IS NULL) resolved;
END;
