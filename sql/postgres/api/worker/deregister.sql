-- sqlq_deregister(process_id, crashed, running): forgets a process whose jobs no longer run, and returns those jobs to
-- their queues, charged no attempt. With crashed, those in the JSON array running (null: all) are charged a crash, and the
-- death is noted. It is safe to repeat.
-- Returns one row: released, the number of jobs.
-- Locks: waits for the process's row, then its jobs in id order, then as sqlq_choose_rules.
CREATE OR REPLACE FUNCTION sqlq_deregister(process_id bigint, crashed boolean, running jsonb, OUT released integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_ids bigint[];
    v_running bigint[];
    v_process sqlq_processes;
    v_outcomes jsonb;
    v_by_id jsonb;
BEGIN
    SELECT * INTO v_process FROM sqlq_processes WHERE id = process_id FOR UPDATE;
    IF v_process.has_calls THEN
        v_process := sqlq_with_last_call(v_process);
        DELETE FROM sqlq_calls c WHERE c.process_id = v_process.id AND c.seq = v_process.seq;
    END IF;
    DELETE FROM sqlq_process_queues q WHERE q.process_id = sqlq_deregister.process_id;
    v_ids := ARRAY(
        SELECT j.id FROM sqlq_job_rows j
        WHERE j.state = 'claimed' AND j.process_id = sqlq_deregister.process_id
        ORDER BY j.id + 0 FOR UPDATE);  -- Adding 0 keeps the planner from reading the whole primary key in order.
    released := cardinality(v_ids);
    v_running := CASE WHEN running IS NULL THEN v_ids ELSE sqlq_read_ids(running) END;
    IF released > 0 THEN
        SELECT jsonb_agg(o), jsonb_object_agg(job_id, o) INTO v_outcomes, v_by_id FROM unnest(v_ids) job_id, jsonb_build_object(
            'id', job_id, 'company', cardinality(v_running),
            'outcome', CASE WHEN NOT crashed OR job_id <> ALL (v_running) THEN 'interrupted'
                            WHEN cardinality(v_running) = 1 THEN 'crashed alone' ELSE 'crashed' END) o;
        PERFORM sqlq_close_tokens(process_id, v_outcomes);
        PERFORM sqlq_settle_claims(process_id, v_by_id);
    END IF;
    UPDATE sqlq_fairness SET cursors = v_process.fair_cursors
    WHERE v_process.fair_cursors IS NOT NULL AND id = (SELECT id FROM sqlq_fairness WHERE id = 1 FOR UPDATE SKIP LOCKED);
    INSERT INTO sqlq_deaths (process_id, kind, hostname, pid, heartbeat_at, noticed_at, released)
    SELECT id, kind, hostname, pid, heartbeat_at, sqlq_now(), released FROM sqlq_processes WHERE id = process_id AND crashed;
    DELETE FROM sqlq_processes WHERE id = process_id;
    IF v_process.fingerprint IS NOT NULL THEN
        PERFORM sqlq_choose_rules();
    END IF;
    PERFORM sqlq_wake();
END $$;
