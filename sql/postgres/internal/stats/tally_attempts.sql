-- sqlq_bucket(seconds): how ending attempts are added to the tallies, with a row for each group of like ones. Times are
-- grouped in buckets, which are their milliseconds rounded down to one significant digit.
-- PostgreSQL: sqlq_set_ending and sqlq_settle_claims insert the rows in statements that they run anyway, so only the bucket
-- is here.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_bucket(p_seconds double precision) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    -- Every job passes through this, and a logarithm would cost it several times as much.
    SELECT CASE WHEN p_seconds < 0.001 THEN 0 ELSE floor(p_seconds * 1000)::bigint - floor(p_seconds * 1000)::bigint % CASE
        WHEN p_seconds < 0.01 THEN 1 WHEN p_seconds < 0.1 THEN 10 WHEN p_seconds < 1 THEN 100 WHEN p_seconds < 10 THEN 1000
        WHEN p_seconds < 100 THEN 10000 WHEN p_seconds < 1000 THEN 100000 ELSE (10 ^ floor(log(p_seconds * 1000)))::bigint END END
$$;
