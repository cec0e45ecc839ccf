-- sqlq_extend_expiries(note_ids): a job that has absorbed a duplicate expires no earlier than the duplicate would
-- have, and never if that had no expiry.
-- PostgreSQL: a producer must not lock the job, so it calls sqlq_note_absorbed, and this follows the 'expiry' notes.
-- Their after_id is the time in microseconds since 1970, and the highest number stands for never.
-- Locks: the caller holds the notes. Tries the jobs.

-- sqlq_note_absorbed(job_ids, expires_at): leaves an 'expiry' note for each of these jobs that may expire before that time,
-- which is null for never. A job with steps may have set its expiry aside.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_note_absorbed(p_job_ids bigint[], p_expires_at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id)
    SELECT 'expiry', id, (SELECT sqlq_now()), coalesce((extract(epoch FROM p_expires_at) * 1000000)::bigint, 9223372036854775807)
    FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND (is_long OR expires_at < coalesce(p_expires_at, 'infinity'));
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sqlq_extend_expiries(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job record;
BEGIN
    FOR v_job IN
        SELECT noted.*, (SELECT true FROM sqlq_job_rows WHERE id = noted.id FOR UPDATE SKIP LOCKED) AS is_held FROM (
            SELECT subject_id + 0 AS id, array_agg(id) AS note_ids,
                   timestamptz 'epoch' + nullif(max(after_id), 9223372036854775807) * interval '1 microsecond' AS expires_at
            FROM sqlq_notes WHERE id = ANY (p_note_ids) GROUP BY 1) noted
    LOOP
        IF v_job.is_held THEN
            WITH set_aside AS (
                UPDATE sqlq_long_jobs SET expires_at = v_job.expires_at WHERE job_id = v_job.id AND expires_at < coalesce(v_job.expires_at, 'infinity')
            ), extended AS (
                UPDATE sqlq_job_rows SET expires_at = v_job.expires_at WHERE id = v_job.id AND expires_at < coalesce(v_job.expires_at, 'infinity')
                RETURNING id)
            UPDATE sqlq_terms SET expires_at = v_job.expires_at WHERE job_id = (SELECT id FROM extended);
        ELSIF EXISTS (SELECT FROM sqlq_job_rows WHERE id = v_job.id) THEN
            PERFORM sqlq_put_off_notes(v_job.note_ids, true);
            CONTINUE;
        END IF;
        DELETE FROM sqlq_notes WHERE id = ANY (v_job.note_ids);
    END LOOP;
END $$;
