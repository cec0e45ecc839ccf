-- sqlq_end_claims(job_ids, have_run): gives up what the claims on these jobs hold: their places at gates, and the unique
-- keys that they freed. Jobs that have not run regain their keys, where those are free.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_end_claims;
CREATE VIEW sqlq_end_claims (job_ids, have_run) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_end_claims_call INSTEAD OF INSERT ON sqlq_end_claims
WHEN NEW.job_ids <> '[]'
BEGIN
    INSERT INTO sqlq_free_limit_places VALUES (NEW.job_ids);
    INSERT INTO sqlq_free_rate_places
    SELECT json_group_array(j.id), NEW.have_run FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
    WHERE j.rate_gate IS NOT NULL;
    UPDATE OR IGNORE sqlq_job_rows SET unique_key = freed_key
    WHERE NOT NEW.have_run AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND freed_key IS NOT NULL;
END;
