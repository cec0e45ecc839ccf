-- The view sqlq_parents: gives, for an edge, the parent's state as the dependent sees it. That is 'discarded' if the parent
-- was deleted before it ended, and null if the dependent named no kept job. Only an earlier job can be a parent, so that no
-- job waits for itself.
-- MySQL: of a job's parents, the one with the lowest precedence decides what becomes of it. Those that have not ended are
-- taken in a scattered order, so that a job with thousands is reviewed about ten times, in whatever order they end.
-- So are those that did not succeed, after the first 16, since they may be retried one by one.
-- One that was skipped has finished without an attempt. It comes last, at 65539, so it decides only if all were.
-- parent_id is that of the job which the named parent was merged into, if it was.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_parents AS
SELECT e.job_id, e.position, e.parent_id AS named_id, COALESCE(a.job_id, e.parent_id) AS parent_id, e.run_when,
       p.task, p.attempts, COALESCE(p.state, v.state) AS state,
       COALESCE(p.result, v.result) AS result, COALESCE(p.error, v.error) AS error,
       CASE WHEN p.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN 1 + e.position * 40503 % 65536 DIV 2
            WHEN COALESCE(p.state, v.state) = 'finished' THEN 65538 + COALESCE(p.attempts = 0 AND p.task <> 'pysqlq.batch', v.was_skipped)
            WHEN COALESCE(p.state, v.state) IS NULL THEN 0
            ELSE 40000 + IF(e.position <= 16, 0, 1 + e.position * 40503 % 65536 DIV 4) END AS precedence
FROM sqlq_edges e FORCE INDEX (PRIMARY)
LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = e.parent_id
LEFT JOIN sqlq_job_rows p FORCE INDEX (PRIMARY) ON p.id = COALESCE(a.job_id, e.parent_id) AND e.parent_id < e.job_id
LEFT JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = e.parent_id AND e.job_id <= v.last_dependent;
