-- sqlq_release_limits(job_ids): frees the places that the jobs hold at limits.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_release_limits;
CREATE VIEW sqlq_release_limits (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_release_limits_call INSTEAD OF INSERT ON sqlq_release_limits
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_free_slots SELECT json_group_array(s.id), json_group_array(DISTINCT s.gate)
    FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_slots s ON s.job_id = given.value WHERE substr(s.gate, 1, 6) = 'limit:';
END;
