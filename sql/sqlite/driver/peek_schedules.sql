-- peek_schedules(): one row, with the time now, and next_at, which is when a scheduler must next look at
-- a stored schedule, or null if none is stored. Both are seconds since 1970.
-- Locks: none.

-- statement: read
SELECT now, (SELECT min(next_at) FROM sqlq_schedules WHERE stored) AS next_at FROM sqlq_clock;
