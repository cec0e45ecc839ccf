-- list_damage(): counts what a restore, or a change made by hand, has left wrong in the queue's rows. Returns a row
-- (damage, found) for each of these that it finds. sqlq_mend puts them right.
--   'slots'         slots of jobs that are gone
--   'claims'        claimed jobs whose process is gone
--   'ties'          memberships of batches, edges, watched parents and steps of jobs that are gone
--   'counts'        batches whose counts disagree with their members, or that should have ended
-- Locks: none.

-- statement: read
SELECT damage, found FROM (
    SELECT 'slots' AS damage, count(*) AS found FROM sqlq_lost_slots WHERE expires_at IS NULL
    UNION ALL SELECT 'ties', count(*) FROM sqlq_broken_ties
    UNION ALL SELECT 'counts', count(*) FROM sqlq_wrong_counts
    UNION ALL SELECT 'claims', count(*) FROM sqlq_lost_claims
) WHERE found > 0;
