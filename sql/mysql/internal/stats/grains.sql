-- The view sqlq_grains: the lengths of the periods that tasks' figures are summed over, and the longest span that each
-- serves, both in seconds. Grain 0 has one period, for all time.
-- Locks: none.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW sqlq_grains AS
SELECT 60 AS grain, 7200 AS longest_span UNION ALL SELECT 900, 86400 UNION ALL SELECT 21600, 2592000 UNION ALL SELECT 0, NULL;
