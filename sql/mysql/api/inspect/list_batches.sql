-- CALL sqlq_list_batches(low_id, high_id, page_size): a page of the rows of sqlq_batches whose ids are in a range, ends included,
-- newest first, with times as seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_batches;
CREATE PROCEDURE sqlq_list_batches(p_low_id BIGINT, p_high_id BIGINT, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    SELECT b.id, b.state, b.total, b.pending, b.finished, b.failed, b.cancelled, b.args,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', b.created_at) / 1e6 AS created_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', b.finished_at) / 1e6 AS finished_at
    FROM sqlq_batches b WHERE b.id BETWEEN p_low_id AND p_high_id ORDER BY b.id DESC LIMIT p_page_size;
END;
