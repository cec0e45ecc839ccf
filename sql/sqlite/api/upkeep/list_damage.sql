-- list_damage(): counts what a restore, or a change made by hand, has left wrong in the queue's rows. Returns a row
-- (damage, found) for each of these that it finds. sqlq_mend puts them right.
--   'slots'         slots of jobs that are gone
--   'claims'        claimed jobs whose process is gone
--   'ties'          memberships of batches, edges, watched parents and steps of jobs that are gone
-- Locks: none.

-- statement: read
SELECT damage, found FROM (
    SELECT 'slots' AS damage, count(*) AS found FROM sqlq_slots s
    WHERE s.job_id IS NOT NULL AND s.expires_at IS NULL
      AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = s.job_id AND j.holds_slot)
    UNION ALL
    SELECT 'ties', count(*) FROM sqlq_broken_ties
    UNION ALL
    SELECT 'claims', count(*) FROM sqlq_job_rows j
    WHERE j.process_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sqlq_processes p WHERE p.id = j.process_id)
) WHERE found > 0;
