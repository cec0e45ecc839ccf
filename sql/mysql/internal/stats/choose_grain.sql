-- sqlq_choose_grain(span, OUT grain, OUT after_at): the grain that serves the last `span` seconds or, for null, all time.
-- The periods that overlap the span are those that start after after_at.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_choose_grain;
CREATE PROCEDURE sqlq_choose_grain(p_span DOUBLE, OUT p_grain INT, OUT p_after_at BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT MIN(grain) INTO p_grain FROM sqlq_grains WHERE longest_span >= p_span OR (p_span IS NULL AND grain = 0);
    SET p_after_at = COALESCE(FLOOR(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6 - p_span) - p_grain, -1);
END;
