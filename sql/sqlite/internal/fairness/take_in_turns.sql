-- sqlq_take_in_turns(process_id, seq, rank, idle, start_within): does as sqlq_take_candidates once any job has had a fair
-- key. It first rotates the candidates, and afterwards moves the worker's cursors. If the rotation gives fewer jobs, the
-- round ends early.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_take_in_turns;
CREATE VIEW sqlq_take_in_turns (process_id, seq, rank, idle, start_within) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_take_in_turns_call INSTEAD OF INSERT ON sqlq_take_in_turns
WHEN (SELECT is_used FROM sqlq_fairness)
BEGIN
    INSERT INTO sqlq_rotate_candidates VALUES (NEW.process_id);
    INSERT INTO sqlq_take_candidates VALUES (NEW.process_id, NEW.seq, NEW.rank, NEW.idle, NEW.start_within);
    INSERT INTO sqlq_move_cursors SELECT NEW.process_id, candidates, ends IS NULL AND taken < wanted FROM sqlq_scratch WHERE rotated IS NOT NULL;
END;
