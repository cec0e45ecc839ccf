-- The views sqlq_lost_slots, sqlq_lost_keys and sqlq_lost_claims: what is still held for a job or a process that is gone: a
-- row for each slot at a limit, and one for each claimed job. A slot that will expire is no damage. sqlq_list_damage counts
-- these, and sqlq_repair and sqlq_mend free them.
-- MySQL: the unique keys are those that no job owns, and that no running claim has freed. One that was freed is no damage.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_lost_slots AS
SELECT s.id, s.expires_at FROM sqlq_slots s LEFT JOIN sqlq_job_rows j ON j.id = s.job_id
WHERE s.job_id IS NOT NULL AND LEFT(s.gate, 6) = 'limit:' AND j.holds_slot IS NOT TRUE;

CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_lost_keys AS
SELECT k.task, k.unique_key, k.job_id FROM sqlq_unique_keys k LEFT JOIN sqlq_job_rows j ON j.id = k.job_id
WHERE j.unique_key IS NULL AND (k.job_id IS NOT NULL OR (k.task, k.unique_key) NOT IN (
    SELECT task, freed_key FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'claimed' AND freed_key IS NOT NULL));

CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_lost_claims AS
SELECT j.process_id FROM sqlq_job_rows j FORCE INDEX (to_serve)
WHERE j.state = 'claimed' AND j.process_id <> -1 AND NOT EXISTS (SELECT 1 FROM sqlq_processes p WHERE p.id = j.process_id);
