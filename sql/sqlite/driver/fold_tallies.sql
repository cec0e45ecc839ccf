-- sqlq_fold_tallies(most): once the oldest tally is 10 seconds old, adds up to `most` (at most 10,000) of them to the
-- tasks' figures, and forgets the periods that are too old. sqlq_dispatch does this too. Returns one row: folded.
-- Locks: the write lock. It writes nothing while there is nothing to do.

-- Folds the tallies up to last_id.
DROP VIEW IF EXISTS sqlq_fold_oldest;
CREATE VIEW sqlq_fold_oldest (last_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_fold_oldest_call INSTEAD OF INSERT ON sqlq_fold_oldest
BEGIN
    INSERT INTO sqlq_task_stats (grain, period_at, task, measure, bucket, jobs, seconds, shortest, longest)
    SELECT grain, period_at, task, measure, bucket, sum(jobs), sum(seconds), min(shortest), max(longest)
    FROM sqlq_unfolded WHERE id <= NEW.last_id GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (grain, period_at, task, measure, bucket) DO UPDATE
    SET jobs = jobs + excluded.jobs, seconds = seconds + excluded.seconds,
        shortest = min(shortest, excluded.shortest), longest = max(longest, excluded.longest);
    DELETE FROM sqlq_tallies WHERE id <= NEW.last_id;
    UPDATE sqlq_scratch SET reply = changes();
    DELETE FROM sqlq_task_stats WHERE (grain, period_at) IN (
        SELECT s.grain, s.period_at FROM sqlq_grains g CROSS JOIN sqlq_task_stats s
        WHERE s.grain = g.grain AND s.period_at < NEW.now - g.longest_span - g.grain);
END;

DROP VIEW IF EXISTS sqlq_fold_tallies;
CREATE VIEW sqlq_fold_tallies (most) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_fold_tallies_call INSTEAD OF INSERT ON sqlq_fold_tallies
BEGIN
    UPDATE sqlq_scratch SET reply = 0;
    INSERT INTO sqlq_fold_oldest
    SELECT (SELECT max(id) FROM (SELECT id FROM sqlq_tallies ORDER BY id LIMIT min(NEW.most, (SELECT jobs_per_call FROM sqlq_size_limits)))), now
    FROM sqlq_clock WHERE abs(now - (SELECT taken_at FROM sqlq_tallies ORDER BY id LIMIT 1)) >= 10;
END;

-- statement: write
INSERT INTO sqlq_fold_tallies (most) VALUES (:most);
-- statement: reply
SELECT value AS folded FROM sqlq_reply;
