-- sqlq_list_damage(): counts what a restore, or a change made by hand, has left wrong in the queue's rows. Returns a row
-- (damage, found) for each of these that it finds. sqlq_mend puts them right.
--   'slots'         slots of jobs that are gone
--   'claims'        claimed jobs whose process is gone
--   'ties'          memberships of batches, edges, watched parents and steps of jobs that are gone
--   'counts'        batches whose counts disagree with their members, or that should have ended
-- PostgreSQL: there are also these kinds:
--   'unique keys'   unique keys of jobs that are gone
--   'id sequences'  sequences that would give out ids which are in use
--   'reused ids'    jobs that have the id of a job in the history
--   'generations'   jobs and other rows that lie where no search looks
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_damage() RETURNS TABLE (damage text, found bigint)
LANGUAGE sql SET search_path FROM CURRENT SET jit = off AS $$
    SELECT * FROM (VALUES
        ('id sequences', sqlq_job_ids_are_behind()::integer::bigint + EXISTS (
            SELECT FROM sqlq_slots
            WHERE id > (SELECT coalesce(pg_sequence_last_value('sqlq_slots_id_seq'), sqlq_restart_point('sqlq_slots_id_seq')))
        )::integer),
        ('reused ids', (SELECT count(*) FROM sqlq_job_rows JOIN sqlq_finished_rows USING (id))),
        ('generations', sqlq_count_lost_rows()),
        ('unique keys', (SELECT count(*) FROM sqlq_lost_keys() WHERE job_id <> 0)),
        ('slots', (SELECT count(*) FROM sqlq_lost_slots() WHERE expires_at IS NULL)),
        ('ties', (SELECT count(*) FROM sqlq_broken_ties)),
        ('counts', (SELECT count(*) FROM sqlq_wrong_counts())),
        ('claims', (SELECT count(*) FROM sqlq_lost_claims()))
    ) counted (damage, found) WHERE found > 0
$$;
