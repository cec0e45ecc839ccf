-- sqlq_sample(oldest_wait): notes the running totals under this minute, once. It forgets the totals, deaths and
-- used forms that are over a day old.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_sample;
CREATE VIEW sqlq_sample (oldest_wait) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_sample_call INSTEAD OF INSERT ON sqlq_sample
BEGIN
    INSERT OR IGNORE INTO sqlq_samples (taken_at, finished, retried, failed, oldest_wait)
    SELECT taken_at / 60 * 60, finished, retried, failed, NEW.oldest_wait FROM sqlq_totals;
    DELETE FROM sqlq_samples WHERE taken_at BETWEEN 1 AND (SELECT now FROM sqlq_clock) - 90000;
    DELETE FROM sqlq_deaths WHERE noticed_at < (SELECT now FROM sqlq_clock) - 86400;
    DELETE FROM sqlq_forms WHERE used_at < (SELECT now FROM sqlq_clock) - 86400;
END;

-- statement: write
INSERT INTO sqlq_sample (oldest_wait) VALUES (:oldest_wait);
