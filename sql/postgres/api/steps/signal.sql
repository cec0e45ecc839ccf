-- sqlq_signal(job_id, name, payload): sends a signal to a job, in the caller's transaction. The payload is any JSON value,
-- and SQL's NULL stands for JSON's. Only the first signal of a name counts.
-- One for a job that has finished or is gone is dropped. A job that has failed or was cancelled keeps it for a retry.
-- PostgreSQL: the payload may be text, json or jsonb.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_signal(job_id bigint, name text, payload text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_job_id constant bigint := coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = $1), $1);
    v_signals integer := (SELECT s.number FROM sqlq_signals s WHERE s.job_id = v_job_id AND s.number > 0 ORDER BY s.number DESC LIMIT 1);
BEGIN
    IF (v_job_id > 0 AND octet_length(name) BETWEEN 1 AND sqlq_size_limit('name bytes')) IS NOT TRUE THEN
        PERFORM sqlq_refuse('a signal needs a job''s id, and a name of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    END IF;
    PERFORM sqlq_check_value(payload, 'the payload');
    PERFORM sqlq_refuse_unfinished_copy();
    IF EXISTS (SELECT FROM sqlq_finished_rows WHERE id = v_job_id) THEN
        RETURN;
    ELSIF (v_signals < sqlq_size_limit('signals')) IS NOT TRUE THEN
        v_signals := (SELECT count(DISTINCT s.name) FROM sqlq_signals s WHERE s.job_id = v_job_id AND s.name <> sqlq_signal.name);
    END IF;
    IF v_signals >= sqlq_size_limit('signals') THEN
        PERFORM sqlq_refuse('a job can have at most ' || sqlq_size_limit('signals') || ' signals');
    END IF;
    -- The caller's snapshot may be old, so whether the job exists, and whether it has such a signal, is left to the note.
    INSERT INTO sqlq_signals (job_id, name, payload, sent_at, number) VALUES (v_job_id, name, coalesce(payload, 'null'), sqlq_now(), v_signals + 1);
    INSERT INTO sqlq_notes (kind, subject_id, line, due_at) VALUES ('signal', v_job_id, name, sqlq_now());
    PERFORM sqlq_wake();
END $$;

-- The json and jsonb forms run as the caller, so one grant on the text form covers them.
CREATE OR REPLACE FUNCTION sqlq_signal(job_id bigint, name text, payload json) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_signal($1, $2, $3::text) $$;
CREATE OR REPLACE FUNCTION sqlq_signal(job_id bigint, name text, payload jsonb) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$ SELECT sqlq_signal($1, $2, $3::text) $$;
