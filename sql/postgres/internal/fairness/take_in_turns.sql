-- sqlq_take_in_turns(process, rank, job_ids, idle, wanted, start_within, tasks, is_listed, is_stuck, INOUT cursors): does
-- as sqlq_take_candidates once any job has had a fair key. It first rotates the candidates, and afterwards moves the
-- worker's cursors. If the rotation gives fewer jobs, the round ends early.
-- PostgreSQL: is_stuck says that two rounds have claimed nothing. Then it may give up, and the claim goes on without turns.
-- Locks: as sqlq_take_candidates. The caller holds the process's row.
CREATE OR REPLACE FUNCTION sqlq_take_in_turns(
    p_process sqlq_processes, p_rank integer, p_job_ids bigint[], p_idle integer, p_wanted integer, p_start_within double precision,
    p_tasks text[], p_is_listed boolean, p_is_stuck boolean, INOUT cursors jsonb,
    OUT seen integer, OUT taken integer, OUT ends text, OUT met_busy_gate boolean, OUT has_rotated boolean, OUT gives_up boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_rotated constant bigint[] := sqlq_rotate_candidates(p_job_ids, cursors, p_tasks, p_is_listed);
BEGIN
    SELECT * INTO seen, taken, ends, met_busy_gate FROM sqlq_take_candidates(
        p_process, p_rank, coalesce(v_rotated, p_job_ids), v_rotated IS NOT NULL, p_idle, p_wanted, p_start_within);
    has_rotated := v_rotated IS NOT NULL;
    IF has_rotated THEN
        cursors := sqlq_move_cursors(cursors, p_is_listed, v_rotated, ends IS NULL AND taken < p_wanted);
    END IF;
    IF seen < cardinality(p_job_ids) THEN
        ends := coalesce(ends, 'round');
    END IF;
    -- Jobs that open transactions hold would come round for ever, so the claim gives up turns to get past them.
    gives_up := seen < cardinality(p_job_ids) AND p_is_stuck AND taken = 0;
END $$;
