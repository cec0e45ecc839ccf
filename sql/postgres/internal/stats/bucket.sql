-- sqlq_bucket(seconds): the bucket of a histogram that a time belongs in, which is its milliseconds rounded down to one
-- significant digit.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_bucket(p_seconds double precision) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_seconds < 0.01 THEN floor(p_seconds * 1000)
                ELSE floor(p_seconds * 1000 / 10 ^ floor(log(p_seconds * 1000))) * 10 ^ floor(log(p_seconds * 1000)) END::bigint
$$;
