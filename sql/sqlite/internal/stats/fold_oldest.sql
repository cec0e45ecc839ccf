-- sqlq_fold_oldest(last_id, now): adds the tallies up to that one to the tasks' figures, forgets the periods that are too
-- old, and replies with the number of tallies.
-- Locks: the write lock.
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
