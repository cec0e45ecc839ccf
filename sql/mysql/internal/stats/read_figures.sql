-- sqlq_choose_grain(span, OUT grain, OUT after_at): finds the tasks' figures for the periods that overlap the last `span`
-- seconds or, for null, for all time.
-- MySQL: a procedure can't return rows to a query, so it gives the grain, and the time after which those periods start.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_choose_grain;
CREATE PROCEDURE sqlq_choose_grain(p_span DOUBLE, OUT p_grain INT, OUT p_after_at BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT MIN(grain) INTO p_grain FROM sqlq_grains WHERE longest_span >= p_span OR (p_span IS NULL AND grain = 0);
    SET p_after_at = COALESCE(FLOOR(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6 - p_span) - p_grain, -1);
END;
