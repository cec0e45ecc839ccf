-- The view sqlq_broken_ties: a row for each 'member', 'dependent', 'batch' or watched 'parent', and each job with 'steps', 'joins'
-- or a 'token', that was deleted by hand and has left rows, or waiting jobs, behind. A member's subject is its batch.
-- SQLite: an order key whose 'turn' is lost has a row for the job that waits for it, as has a 'debounce' key whose earlier job
-- is. A job's 'alias' may be left too.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_broken_ties;
CREATE VIEW sqlq_broken_ties AS
SELECT 'member' AS tie, m.batch_id AS subject_id, m.job_id FROM sqlq_members m
WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = m.job_id)
UNION ALL
SELECT DISTINCT 'dependent', e.job_id, e.job_id FROM sqlq_edges e
WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = e.job_id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = e.job_id)
UNION ALL
SELECT 'turn', min(id), min(id) FROM sqlq_job_rows WHERE place IS NOT NULL GROUP BY order_key HAVING min(place) > 0
UNION ALL
SELECT DISTINCT 'alias', a.job_id, a.job_id FROM sqlq_aliases a WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = a.job_id)
UNION ALL
SELECT 'debounce', max(id), max(id) FROM sqlq_debounced_jobs j GROUP BY task, debounce_key
HAVING max(is_held AND NOT (ends_first AND awaits_turn IS TRUE)) AND NOT max(ends_first AND NOT is_held)
   AND NOT max(EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = j.id))
UNION ALL
SELECT 'steps', l.job_id, l.job_id FROM sqlq_long_jobs l WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = l.job_id)
UNION ALL
SELECT 'token', t.job_id, t.job_id FROM sqlq_tokens t WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = t.job_id)
UNION ALL
SELECT 'batch', c.id, c.id FROM sqlq_batch_counts c
WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = c.id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = c.id)
UNION ALL
SELECT DISTINCT 'joins', k.job_id, k.job_id FROM sqlq_joins k
WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = k.job_id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = k.job_id)
UNION ALL
SELECT 'parent', watched.id, watched.id
FROM (SELECT DISTINCT CAST(substr(waits_on, 5) AS INTEGER) AS id FROM sqlq_job_rows WHERE waits_on > 'job:' AND waits_on < 'job;') watched
WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = watched.id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = watched.id);
