-- The view sqlq_clock: the one clock that every routine reads, in seconds since 1970. Tests replace it.
-- The read statements of released drivers use this view, so it keeps its name and its columns.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_clock;
CREATE VIEW sqlq_clock AS SELECT round((julianday('now') - 2440587.5) * 86400000) / 1000 AS now;
