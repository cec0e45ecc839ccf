-- sqlq_free_limit_places(job_ids): frees the places that the jobs hold at limits.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_limit_places;
CREATE VIEW sqlq_free_limit_places (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_free_limit_places_call INSTEAD OF INSERT ON sqlq_free_limit_places
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_free_slots SELECT json_group_array(s.id), json_group_array(DISTINCT s.gate)
    FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_slots s ON s.job_id = given.value WHERE substr(s.gate, 1, 6) = 'limit:';
END;
