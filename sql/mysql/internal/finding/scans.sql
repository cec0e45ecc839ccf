-- sqlq_scans(action, selection, low_id, high_id, newest_first, OUT condition, OUT job_ids, OUT next_id): reads up to 10,000
-- jobs in id order, from one end of a range, and gives those that pass the filters, and that the action applies to if it is
-- not null. next_id is where to go on from, or null if it came to the other end. One statement chooses the jobs, so none is
-- missed as it moves between states.
-- MySQL: condition is what sqlq_keep_matching needs to test the jobs again.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_scans;
CREATE PROCEDURE sqlq_scans(
    p_action LONGBLOB, p_selection LONGTEXT CHARSET utf8mb4, p_low_id BIGINT, p_high_id BIGINT, p_newest_first BOOLEAN,
    OUT p_condition LONGTEXT CHARSET utf8mb4, OUT p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_next_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_states VARCHAR(100) CHARSET ascii;
    DECLARE v_most_read, v_in_states INT;

    CALL sqlq_write_condition(p_action, p_selection, v_states, p_condition);
    IF p_low_id IS NULL OR p_high_id IS NULL THEN
        CALL sqlq_refuse('low_id and high_id must be integers');
    END IF;
    CALL sqlq_size_limit('jobs per call', v_most_read);

    -- The index by state is not in id order, so it serves only when all the jobs in one or two states can be read at once.
    SET v_in_states = v_most_read;
    IF v_states NOT LIKE '%,%,%' THEN
        SELECT COUNT(*) INTO v_in_states FROM (
            SELECT j.id
            FROM JSON_TABLE(CONCAT('["', REPLACE(v_states, ',', '","'), '"]'), '$[*]' COLUMNS (state VARCHAR(20) CHARSET ascii PATH '$')) wanted
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (to_serve) ON j.state = wanted.state
            LIMIT v_most_read) seen;
    END IF;
    IF v_in_states = v_most_read AND p_newest_first THEN
        SELECT MAX(id) INTO p_next_id FROM (
            SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY) WHERE id BETWEEN p_low_id AND p_high_id
            ORDER BY id DESC LIMIT 1 OFFSET v_most_read) first_unread;
        SET p_low_id = COALESCE(p_next_id + 1, p_low_id);
    ELSEIF v_in_states = v_most_read THEN
        SELECT MAX(id) INTO p_next_id FROM (
            SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY) WHERE id BETWEEN p_low_id AND p_high_id
            ORDER BY id LIMIT 1 OFFSET v_most_read) first_unread;
        SET p_high_id = COALESCE(p_next_id - 1, p_high_id);
    END IF;
    CALL sqlq_keep_matching(
        CONCAT('sqlq_job_rows j FORCE INDEX (', IF(v_in_states = v_most_read, 'PRIMARY', 'to_serve'), ') WHERE j.id BETWEEN ', p_low_id, ' AND ', p_high_id),
        p_condition, FALSE, p_job_ids);
END;
