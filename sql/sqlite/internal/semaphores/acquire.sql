-- sqlq_acquire(job_id, and its gates from sqlq_job_gates): takes a slot at every gate, or at none.
-- Sets sqlq_scratch.refused_at to the full gate, or to null.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_acquire;
CREATE VIEW sqlq_acquire (job_id, own_gate, own_capacity, own_lasts, limit_gate, limit_capacity, limit_lasts, rate_gate, rate_capacity, rate_lasts) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_acquire_call INSTEAD OF INSERT ON sqlq_acquire
BEGIN
    UPDATE sqlq_scratch SET refused_at = CASE
        WHEN (SELECT count(job_id) FROM sqlq_slots WHERE gate = NEW.own_gate) >= NEW.own_capacity THEN NEW.own_gate
        WHEN (SELECT count(job_id) FROM sqlq_slots WHERE gate = NEW.limit_gate) >= NEW.limit_capacity THEN NEW.limit_gate
        WHEN (SELECT count(job_id) FROM sqlq_slots WHERE gate = NEW.rate_gate) >= NEW.rate_capacity THEN NEW.rate_gate
    END;
    INSERT INTO sqlq_promote_at_other_gates
    SELECT NEW.job_id, value FROM sqlq_scratch, json_each(json_array(NEW.own_gate, NEW.limit_gate, NEW.rate_gate))
    WHERE value <> refused_at;
    INSERT INTO sqlq_slots (job_id, gate, expires_at)
    SELECT NEW.job_id, gate, (SELECT now FROM sqlq_clock) + min(lasts)
    FROM (SELECT NEW.own_gate AS gate, NEW.own_lasts AS lasts
          UNION ALL SELECT NEW.limit_gate, NEW.limit_lasts UNION ALL SELECT NEW.rate_gate, NEW.rate_lasts)
    WHERE gate IS NOT NULL AND (SELECT refused_at FROM sqlq_scratch) IS NULL
    GROUP BY gate;
    UPDATE sqlq_job_rows SET holds_slot = 1
    WHERE id = NEW.job_id AND coalesce(NEW.own_gate, NEW.limit_gate) IS NOT NULL
      AND (SELECT refused_at FROM sqlq_scratch) IS NULL;
END;
