-- sqlq_fold_tallies(most): once the oldest tally is 10 seconds old, adds up to `most` (at most 10,000) of them to the tasks'
-- figures, and forgets the periods that are too old. sqlq_dispatch does this too. Replies with their number.
-- Locks: the write lock. It writes nothing while there is nothing to do.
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
