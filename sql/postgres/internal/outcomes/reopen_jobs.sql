-- sqlq_reopen_jobs(job_ids): the part of sqlq_set_ending that puts jobs which had ended back in the queue. A batch, a
-- dependent that was never let run, a debounced job and one that lost its turn wait until they have been looked at again.
-- Locks: the caller holds the jobs. Tries the locks of the batches that they are, or are in.
CREATE OR REPLACE FUNCTION sqlq_reopen_jobs(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_batch_ids bigint[];
BEGIN
    PERFORM sqlq_rejoin_terms(p_job_ids);
    WITH reopened AS (
        UPDATE sqlq_job_rows
        SET attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, cancel_requested = false, cancelled_by = NULL,
            started_at = CASE WHEN is_long THEN started_at END, finished_at = NULL, unknown_since = NULL, generation = DEFAULT,
            (state, wait_kind, waits_on, run_at, error) = (
                SELECT CASE WHEN kind IS NULL THEN 'ready' WHEN kind = 'debounce' THEN 'scheduled' ELSE 'blocked' END, kind,
                       CASE kind WHEN 'order' THEN 'order:' || order_key WHEN 'debounce' THEN 'earlier job' ELSE kind END,
                       CASE WHEN kind IN ('members', 'after') THEN run_at ELSE v_now END, CASE WHEN kind IN ('members', 'after') THEN NULL ELSE error END
                FROM (SELECT CASE WHEN task = 'pysqlq.batch' THEN 'members' WHEN awaited_parents IS NOT NULL THEN 'after'
                                  WHEN debounce_key IS NOT NULL THEN 'debounce' WHEN awaits_turn THEN 'order' END AS kind) wait)
        WHERE id = ANY (p_job_ids) RETURNING id, batch_id, wait_kind
    ), noted AS (
        INSERT INTO sqlq_notes (kind, subject_id, line)
        SELECT CASE wait_kind WHEN 'members' THEN 'count' ELSE 'dependent' END, id, NULL FROM reopened WHERE wait_kind IN ('members', 'after')
        UNION SELECT 'debounce', 0, (SELECT debounce_line FROM sqlq_terms WHERE job_id = reopened.id) FROM reopened WHERE wait_kind = 'debounce'
    )
    SELECT ARRAY(SELECT batch_id FROM reopened WHERE batch_id IS NOT NULL UNION SELECT id FROM reopened WHERE wait_kind = 'members')
    INTO v_batch_ids;
    -- A member may run, and add to its batch, before the note that reopens the batch has been followed.
    IF v_batch_ids <> '{}' THEN
        PERFORM sqlq_open_batches(v_batch_ids);
    END IF;
    PERFORM sqlq_wake();
END $$;
