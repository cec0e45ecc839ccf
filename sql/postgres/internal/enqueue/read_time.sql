-- sqlq_read_time(text): reads an ISO 8601 time with Z or an offset, and accepts no other text.
-- PostgreSQL: returns the moment, or null.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_read_time(p_text text) RETURNS timestamptz
LANGUAGE plpgsql STRICT AS $$
BEGIN
    IF p_text ~ ('^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?'
                 '(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)$') THEN
        RETURN p_text::timestamptz;
    END IF;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;
