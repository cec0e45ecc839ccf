-- list_deaths(): the last 100 processes that crashed or were given up for dead in the last day, newest first. A row has
-- process_id, kind, hostname, pid, released (its jobs), and heartbeat_at and noticed_at as seconds since 1970.
-- Locks: none.

-- statement: read
SELECT process_id, kind, hostname, pid, released, heartbeat_at, noticed_at
FROM sqlq_deaths WHERE noticed_at > (SELECT now FROM sqlq_clock) - 86400 ORDER BY id DESC LIMIT 100;
