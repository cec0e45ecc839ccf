-- The view sqlq_clock: the one clock that every routine reads. Tests replace it.
-- SQLite: it gives seconds since 1970.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_clock;
CREATE VIEW sqlq_clock AS SELECT round((julianday('now') - 2440587.5) * 86400000) / 1000 AS now;
