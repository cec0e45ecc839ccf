-- sqlq_settle_steps(job_ids, outcomes, settlements): the part of sqlq_settle_claims for jobs with steps. One that must
-- wait is scheduled for the end of its sleep, or blocked until its signal, its join or its timeout. One that erred gets its expiry
-- back.
-- PostgreSQL: a signal that this does not see has a note, which is followed only once the caller lets go of the job.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_settle_steps(p_job_ids bigint[], p_outcomes jsonb, p_settlements jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_joining bigint[];
BEGIN
    WITH parked AS (
        UPDATE sqlq_job_rows j SET generation = DEFAULT, (state, wait_kind, waits_on, due_at, run_at) = (
            SELECT CASE kind WHEN 'sleep' THEN 'scheduled' ELSE 'blocked' END, CASE WHEN kind IN ('sleep', 'join') THEN kind ELSE 'signal' END,
                   CASE kind WHEN 'join' THEN 'after' WHEN 'sleep' THEN 'sleep:' || name ELSE 'signal:' || name END, s.due_at, coalesce(s.due_at, j.run_at)
            FROM sqlq_steps s WHERE job_id = j.id AND name = p_outcomes -> j.id::text ->> 'name')
        WHERE id = ANY (p_job_ids) AND p_settlements -> id::text ->> 'fate' = 'waiting' AND (
            SELECT s.state = 'waiting' AND (s.due_at <= v_now) IS NOT TRUE AND (kind IN ('sleep', 'join') OR sqlq_received(j.id, kind, name, value) IS NULL)
            FROM sqlq_steps s WHERE job_id = j.id AND name = p_outcomes -> j.id::text ->> 'name')
        RETURNING id, wait_kind)
    SELECT array_agg(id) INTO v_joining FROM parked WHERE wait_kind = 'join';
    IF v_joining IS NOT NULL THEN
        UPDATE sqlq_long_jobs SET awaited_join = p_outcomes -> job_id::text ->> 'name' WHERE job_id = ANY (v_joining);
        INSERT INTO sqlq_notes (kind, subject_id) SELECT 'dependent', unnest(v_joining);
    END IF;

    WITH restored AS (
        UPDATE sqlq_job_rows j SET expires_at = (SELECT expires_at FROM sqlq_long_jobs WHERE job_id = j.id)
        WHERE id = ANY (ARRAY(
            SELECT job_id FROM sqlq_long_jobs WHERE job_id = ANY (p_job_ids) AND expires_at IS NOT NULL
              AND p_settlements -> job_id::text ->> 'fate' IN ('retry', 'failed', 'no rerun', 'culprit')))
        RETURNING id)
    UPDATE sqlq_terms t SET generation = DEFAULT, expires_at = (SELECT expires_at FROM sqlq_long_jobs WHERE job_id = t.job_id)
    WHERE job_id = ANY (ARRAY(SELECT id FROM restored));
END $$;
