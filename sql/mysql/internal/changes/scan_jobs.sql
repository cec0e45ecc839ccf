-- sqlq_scan_jobs(states, low_id, high_id, most, OUT job_ids, OUT last_id): reads up to `most` jobs in id order, and gives
-- those whose states are in a comma-separated list. last_id is where it stopped, or null if it came to the end of the
-- range. The ids come from one statement, so it misses no job which moves from one of the states to another.
-- Call it inside sqlq_begin.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_scan_jobs;
CREATE PROCEDURE sqlq_scan_jobs(
    p_states VARCHAR(100) CHARSET ascii, p_low_id BIGINT, p_high_id BIGINT, p_most INT,
    OUT p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_last_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_found INT;

    -- The index by state is not in id order, so it serves only when all the jobs in these states can be read at once.
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(IF(id BETWEEN p_low_id AND p_high_id, id, NULL)), ']')
    INTO v_found, p_job_ids
    FROM (
        SELECT j.id
        FROM JSON_TABLE(CONCAT('["', REPLACE(p_states, ',', '","'), '"]'), '$[*]'
                        COLUMNS (state VARCHAR(20) CHARSET ascii PATH '$')) wanted
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (to_serve) ON j.state = wanted.state
        LIMIT p_most) seen;

    IF v_found = p_most THEN
        SELECT CONCAT('[', GROUP_CONCAT(IF(FIND_IN_SET(state, p_states), id, NULL)), ']'), IF(COUNT(*) = p_most, MAX(id), NULL)
        INTO p_job_ids, p_last_id
        FROM (
            SELECT id, state FROM sqlq_job_rows FORCE INDEX (PRIMARY)
            WHERE id BETWEEN p_low_id AND p_high_id ORDER BY id LIMIT p_most) seen;
    END IF;
    SET p_job_ids = COALESCE(p_job_ids, '[]');
END;
