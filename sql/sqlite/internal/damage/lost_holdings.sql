-- The views sqlq_lost_slots and sqlq_lost_claims: what is still held for a job or a process that is gone: a row for each
-- slot at a limit, and one for each claimed job. A slot that will expire is no damage. sqlq_list_damage counts these, and
-- sqlq_repair and sqlq_mend free them.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_lost_slots;
CREATE VIEW sqlq_lost_slots AS
SELECT s.id, s.expires_at FROM sqlq_slots s
WHERE s.job_id IS NOT NULL AND substr(s.gate, 1, 6) = 'limit:'
  AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = s.job_id AND j.holds_slot);

DROP VIEW IF EXISTS sqlq_lost_claims;
CREATE VIEW sqlq_lost_claims AS
SELECT j.process_id FROM sqlq_job_rows j
WHERE j.process_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sqlq_processes p WHERE p.id = j.process_id);
