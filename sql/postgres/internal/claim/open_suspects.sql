-- sqlq_open_suspects(process, tasks, is_listed): the suspects that a worker may take. room is how many it may take in all,
-- if that one is among them.
-- A suspect runs only beside other suspects, in a group no larger than any of them allows. A worker without spares may
-- never be empty, so it also takes one suspect that has waited a minute, beside whatever it holds.
-- PostgreSQL: those of the largest groups come first.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_open_suspects(p_process sqlq_processes, p_tasks text[], p_is_listed boolean)
RETURNS TABLE (id bigint, room bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF p_process.suspects = 'never' OR NOT EXISTS (SELECT FROM sqlq_job_rows WHERE wait_kind = 'suspect') THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH held AS MATERIALIZED (
        SELECT count(*) AS jobs, count(suspect_group) AS suspects, min(coalesce(suspect_group, 0)) AS smallest_group
        FROM sqlq_job_rows WHERE state = 'claimed' AND process_id = p_process.id
    )
    SELECT s.id, s.room FROM (
        SELECT j.id, j.priority, greatest(
                   least(coalesce(j.suspect_group, 1), held.smallest_group) - held.jobs,
                   (held.suspects = 0 AND j.run_at <= sqlq_now() - interval '1 minute')::integer) AS room
        FROM sqlq_job_rows j, held
        WHERE j.wait_kind = 'suspect' AND sqlq_serves(p_process.id, j.queue, j.priority)
          AND sqlq_passes_filter(j.task, j.needs_workflows, p_tasks, p_is_listed)) s
    WHERE s.room > 0 ORDER BY s.room DESC, s.priority, s.id;
END $$;
