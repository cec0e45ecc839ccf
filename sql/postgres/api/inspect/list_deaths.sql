-- sqlq_list_deaths(): the last 100 processes that crashed or were given up for dead in the last day, newest first. A row has
-- process_id, kind, hostname, pid, released (its jobs), and heartbeat_at and noticed_at as seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_deaths()
RETURNS TABLE (
    process_id bigint, kind text, hostname text, pid integer, released integer, heartbeat_at double precision, noticed_at double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT process_id, kind, hostname, pid, released, date_part('epoch', heartbeat_at), date_part('epoch', noticed_at)
    FROM sqlq_deaths WHERE noticed_at > sqlq_now() - interval '24 hours' ORDER BY id DESC LIMIT 100
$$;
