-- sqlq_admit(process_id, seq, rank, job_id): claims a job if its gates allow. If not, sqlq_scratch.refused_at
-- names the full one.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_admit;
CREATE VIEW sqlq_admit (process_id, seq, rank, job_id) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_admit_call INSTEAD OF INSERT ON sqlq_admit
BEGIN
    INSERT INTO sqlq_acquire
    SELECT id, own_gate, own_capacity, own_lasts, limit_gate, limit_capacity, limit_lasts, rate_gate, rate_capacity, rate_lasts
    FROM sqlq_job_gates WHERE id = NEW.job_id;
    INSERT INTO sqlq_mark_claimed
    SELECT NEW.process_id, NEW.seq, NEW.rank, json_array(NEW.job_id), 0 FROM sqlq_scratch WHERE refused_at IS NULL;
END;
