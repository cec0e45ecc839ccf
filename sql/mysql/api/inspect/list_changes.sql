-- CALL sqlq_list_changes(high_id, page_size): a page of the log of changes, from that id down. A row has id, changed_at, who, source,
-- what and jobs.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_changes;
CREATE PROCEDURE sqlq_list_changes(p_high_id BIGINT, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    SELECT id, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', changed_at) / 1e6 AS changed_at, who, source, what, jobs
    FROM sqlq_changes WHERE id <= p_high_id ORDER BY id DESC LIMIT p_page_size;
END;
