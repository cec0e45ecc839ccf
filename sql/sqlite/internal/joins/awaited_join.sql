-- The view sqlq_awaited_join: gives one of a join's jobs that has not ended, or else null. They are taken in a
-- scattered order, so that a join of thousands is looked at about ten times, in whatever order they end.
-- SQLite: it has a row for each join that waits.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_awaited_join;
CREATE VIEW sqlq_awaited_join AS
SELECT s.job_id, s.name, json_array_length(s.value) AS jobs, (
           SELECT j.id FROM json_each(s.value) given
           CROSS JOIN sqlq_job_rows j ON j.id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = given.value), given.value)
           WHERE j.finished_at IS NULL ORDER BY (given.key + 1) * 40503 % 65536 LIMIT 1) AS awaited_id
FROM sqlq_steps s WHERE s.kind = 'join' AND s.state = 'waiting';
