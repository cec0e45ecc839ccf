-- sqlq_lost_slots(), sqlq_lost_keys() and sqlq_lost_claims(): what is still held for a job or a process that is gone: a row
-- for each slot at a limit, and one for each claimed job. A slot that will expire is no damage. sqlq_list_damage counts
-- these, and sqlq_repair and sqlq_mend free them.
-- PostgreSQL: the unique keys are those that no job owns, and that no running claim has freed. One that was freed is no
-- damage.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_lost_slots() RETURNS TABLE (id bigint, job_id bigint, expires_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT s.id, s.job_id, s.expires_at FROM sqlq_slots s
    WHERE s.job_id IS NOT NULL AND left(s.gate, 6) = 'limit:'
      AND NOT EXISTS (SELECT FROM sqlq_job_rows j WHERE j.id = s.job_id AND j.holds_slot)
$$;

CREATE OR REPLACE FUNCTION sqlq_lost_keys() RETURNS SETOF sqlq_unique_keys LANGUAGE sql STABLE AS $$
    SELECT * FROM sqlq_unique_keys k
    WHERE NOT EXISTS (SELECT FROM sqlq_job_rows j WHERE j.id = k.job_id AND j.unique_key IS NOT NULL)
      AND (k.job_id <> 0 OR (k.task, k.unique_key) NOT IN (
          SELECT task, freed_key FROM sqlq_job_rows WHERE state = 'claimed' AND freed_key IS NOT NULL))
$$;

CREATE OR REPLACE FUNCTION sqlq_lost_claims() RETURNS TABLE (process_id bigint) LANGUAGE sql STABLE AS $$
    SELECT j.process_id FROM sqlq_job_rows j
    WHERE j.state = 'claimed' AND j.process_id <> -1 AND NOT EXISTS (SELECT FROM sqlq_processes p WHERE p.id = j.process_id)
$$;
