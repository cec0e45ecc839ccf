-- sqlq_list_failures(cap): up to cap failed jobs, grouped by task and by the start of the error, up to its first colon.
-- Each row has the number of jobs, and the id and the error's first line of the newest.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_failures(cap integer)
RETURNS TABLE (task text, kind text, jobs bigint, last_id bigint, last_error text)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
    SELECT g.*, (SELECT split_part(left(error, 500), E'\n', 1) FROM sqlq_job_rows WHERE id = g.last_id) FROM (
        SELECT task, nullif(split_part(split_part(left(error, 200), E'\n', 1), ':', 1), ''), count(*) AS jobs, max(id) AS last_id
        FROM (SELECT id, task, error FROM sqlq_job_rows WHERE state = 'failed' ORDER BY id DESC LIMIT cap) failed
        GROUP BY 1, 2) g
    ORDER BY g.jobs DESC, g.last_id DESC
$$;
