-- The view sqlq_parents: gives, for an edge, the parent's state as the dependent sees it. That is 'discarded' if the parent
-- was deleted before it ended, and null if the dependent named no kept job. Only an earlier job can be a parent, so that no
-- job waits for itself.
-- SQLite: of a job's parents, the one with the lowest precedence decides what becomes of it. Those that have not ended are
-- taken in a scattered order, so that a job with thousands is reviewed about ten times, in whatever order they end.
-- So are those that did not succeed, after the first 16, since they may be retried one by one.
-- One that was skipped has finished without an attempt. It comes last, at 65539, so it decides only if all were.
-- parent_id is that of the job which the named parent was merged into, if it was.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_parents;
CREATE VIEW sqlq_parents AS
SELECT e.job_id, e.position, e.parent_id AS named_id, coalesce(a.job_id, e.parent_id) AS parent_id, e.run_when,
       p.task, p.attempts, coalesce(p.state, v.state) AS state,
       coalesce(p.result, v.result) AS result, coalesce(p.error, v.error) AS error,
       CASE WHEN p.state IN ('scheduled', 'ready', 'blocked', 'claimed') THEN 1 + e.position * 40503 % 65536 / 2
            WHEN coalesce(p.state, v.state) = 'finished' THEN 65538 + coalesce(p.attempts = 0 AND p.task <> 'pysqlq.batch', v.was_skipped)
            WHEN coalesce(p.state, v.state) IS NULL THEN 0
            ELSE 40000 + iif(e.position <= 16, 0, 1 + e.position * 40503 % 65536 / 4) END AS precedence
FROM sqlq_edges e
LEFT JOIN sqlq_aliases a ON a.id = e.parent_id
LEFT JOIN sqlq_job_rows p ON p.id = coalesce(a.job_id, e.parent_id) AND e.parent_id < e.job_id
LEFT JOIN sqlq_verdicts v ON v.job_id = e.parent_id AND e.job_id <= v.last_dependent;
