-- list_failures(cap): up to cap failed jobs, grouped by task and by the start of the error, up to its first colon.
-- Each row has the number of jobs, and the id and the error's first line of the newest.
-- Locks: none.

-- statement: read
SELECT task, nullif(substr(line, 1, min(instr(line || ':', ':') - 1, 200)), '') AS kind, count(*) AS jobs, max(id) AS last_id,
       line AS last_error  -- Beside max(), SQLite takes a bare column from the row that has the maximum.
FROM (
    SELECT id, task, substr(error, 1, min(instr(error || char(10), char(10)) - 1, 500)) AS line
    FROM sqlq_job_rows WHERE state = 'failed' ORDER BY id DESC LIMIT :cap)
GROUP BY 1, 2 ORDER BY jobs DESC, last_id DESC;
