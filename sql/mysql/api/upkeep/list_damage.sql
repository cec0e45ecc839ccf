-- CALL sqlq_list_damage(): counts what a restore, or a change made by hand, has left wrong in the queue's rows. Returns a
-- row (damage, found) for each of these that it finds. sqlq_mend puts them right.
--   'slots'         slots of jobs that are gone
--   'claims'        claimed jobs whose process is gone
--   'ties'          memberships of batches, edges, watched parents and steps of jobs that are gone
-- MySQL: There is also this kind:
--   'unique keys'   unique keys of jobs that are gone
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_damage;
CREATE PROCEDURE sqlq_list_damage()
SQL SECURITY INVOKER BEGIN
    SELECT damage, found FROM (
        SELECT 'unique keys' AS damage, COUNT(*) AS found
        FROM sqlq_unique_keys k LEFT JOIN sqlq_job_rows j ON j.id = k.job_id WHERE k.job_id IS NOT NULL AND j.unique_key IS NULL
        UNION ALL
        SELECT 'slots', COUNT(*) FROM sqlq_slots s
        WHERE s.job_id IS NOT NULL AND s.expires_at IS NULL
          AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = s.job_id AND j.holds_slot)
        UNION ALL
        SELECT 'ties', COUNT(*) FROM sqlq_broken_ties
        UNION ALL
        SELECT 'claims', COUNT(*) FROM sqlq_job_rows j
        WHERE j.state = 'claimed' AND j.process_id <> -1 AND NOT EXISTS (SELECT 1 FROM sqlq_processes p WHERE p.id = j.process_id)
    ) counted WHERE found > 0;
END;
