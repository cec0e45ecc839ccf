-- sqlq_admit_jobs(job_ids, idle, wanted, start_within): decides about locked jobs, in the order given, and changes no job.
-- Each gate numbers the jobs that want it, and a job starts if all its numbers fit. It is stopped if the jobs that start
-- before it fill one of its gates. A job that is neither was crowded out by one that another gate stopped, so the round
-- ends before it, and it comes first in the next.
-- The claim as a whole ends once it has all that is wanted, or at a job past the first `idle` that may not be read ahead.
-- SQLite: it sets these in sqlq_scratch:
--   starting, unkeyed  JSON arrays of the jobs to claim; the second kind only for their keys
--   stopped            a JSON object that has, under a job's id, the full gate that stops it
--   ends               'round', 'claim', or null if every job was decided
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_admit_jobs;
CREATE VIEW sqlq_admit_jobs (job_ids, idle, wanted, start_within) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_admit_jobs_call INSTEAD OF INSERT ON sqlq_admit_jobs
BEGIN
    UPDATE sqlq_scratch SET (starting, unkeyed, stopped, ends) = (
        WITH numbered AS (
            SELECT given.key AS position, g.id, g.turn, g.gate, g.capacity, g.lacks_keys,
                   row_number() OVER (PARTITION BY g.gate ORDER BY given.key) AS number,
                   NOT g.is_harmless OR (NOT g.lacks_keys AND (
                       g.rerun_interrupted IS 0 OR (NEW.start_within IS NULL AND coalesce(g.gate, g.unique_key, g.expires_at) IS NOT NULL))) AS must_start
            FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_gates g ON g.id = given.value
        ), counted AS (  -- Only the first job at each gate counts its slots.
            SELECT *, sum(iif(number > 1, 0, (SELECT total(s.places) FROM sqlq_slots s
                                              WHERE s.gate = n.gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > (SELECT now FROM sqlq_clock))))) OVER (PARTITION BY gate) AS used
            FROM numbered n
        ), fitted AS (
            SELECT *, sum(gate IS NOT NULL AND used + number > capacity) OVER (PARTITION BY position) = 0 AS fits FROM counted
        ), filled AS (
            SELECT *, gate IS NOT NULL AND used + sum(fits) OVER (PARTITION BY gate ORDER BY position) >= capacity AS is_full FROM fitted
        ), judged AS (
            SELECT position, id, must_start, substr(min(turn || gate) FILTER (WHERE is_full), 2) AS full_gate,
                   CASE WHEN lacks_keys THEN 'unkeyed' WHEN fits THEN 'starting' WHEN max(is_full) THEN 'stopped' END AS decision
            FROM filled GROUP BY position
        ), taken AS (
            SELECT *, count(*) FILTER (WHERE decision IN ('starting', 'unkeyed'))
                          OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
                      >= iif(must_start AND decision <> 'stopped', NEW.idle, NEW.wanted) AS is_past_end
            FROM judged
        ), cut AS (
            SELECT *, sum(is_past_end OR decision IS NULL) OVER (ORDER BY position) AS cuts FROM taken
        )
        SELECT json_group_array(id) FILTER (WHERE cuts = 0 AND decision = 'starting'),
               json_group_array(id) FILTER (WHERE cuts = 0 AND decision = 'unkeyed'),
               json_group_object(id, full_gate) FILTER (WHERE cuts = 0 AND decision = 'stopped'),
               min(CASE WHEN cuts = 1 AND is_past_end THEN 'claim' WHEN cuts = 1 AND decision IS NULL THEN 'round' END)
        FROM cut);
END;
