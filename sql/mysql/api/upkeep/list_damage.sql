-- CALL sqlq_list_damage(): counts what a restore, or a change made by hand, has left wrong in the queue's rows. Returns a
-- row (damage, found) for each of these that it finds. sqlq_mend puts them right.
--   'slots'         slots of jobs that are gone
--   'claims'        claimed jobs whose process is gone
--   'ties'          memberships of batches, edges, watched parents and steps of jobs that are gone
--   'counts'        batches whose counts disagree with their members, or that should have ended
-- MySQL: there is also this kind:
--   'unique keys'   unique keys of jobs that are gone
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_damage;
CREATE PROCEDURE sqlq_list_damage()
SQL SECURITY INVOKER BEGIN
    SELECT damage, found FROM (
        SELECT 'unique keys' AS damage, COUNT(*) AS found FROM sqlq_lost_keys WHERE job_id IS NOT NULL
        UNION ALL SELECT 'slots', COUNT(*) FROM sqlq_lost_slots WHERE expires_at IS NULL
        UNION ALL SELECT 'ties', COUNT(*) FROM sqlq_broken_ties
        UNION ALL SELECT 'counts', COUNT(*) FROM sqlq_wrong_counts
        UNION ALL SELECT 'claims', COUNT(*) FROM sqlq_lost_claims
    ) counted WHERE found > 0;
END;
