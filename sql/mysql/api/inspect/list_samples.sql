-- CALL sqlq_list_samples(since): the running totals of outcomes, as noted in the last `since` seconds, and last as they are now.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_samples;
CREATE PROCEDURE sqlq_list_samples(p_since INT)
SQL SECURITY INVOKER BEGIN
    SELECT taken_at, finished, retried, failed, oldest_wait FROM (
        SELECT taken_at, finished, retried, failed, oldest_wait, FALSE AS live FROM sqlq_samples
        WHERE taken_at > GREATEST(TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6)) - p_since, 0)
        UNION ALL SELECT taken_at, finished, retried, failed, NULL, TRUE FROM sqlq_totals) samples
    ORDER BY live, taken_at;
END;
