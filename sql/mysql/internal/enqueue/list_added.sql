-- sqlq_list_added(first_id, count, OUT ids): the ids that this connection's bulk insert has made, separated by commas.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_added;
CREATE PROCEDURE sqlq_list_added(p_first_id BIGINT, p_count INT, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    -- On MySQL the ids of concurrent inserts interleave, so ours are found by the connection that added them.
    SELECT GROUP_CONCAT(id ORDER BY id) INTO p_ids FROM (
        SELECT id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id >= p_first_id AND producer = CONNECTION_ID() ORDER BY id LIMIT p_count) added;
END;
