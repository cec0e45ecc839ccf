-- The view sqlq_broken_ties: a row for each 'member', 'dependent', 'batch' or watched 'parent', and each job with 'steps', 'joins'
-- or a 'token', that was deleted by hand and has left rows, or waiting jobs, behind. A member's subject is its batch.
-- PostgreSQL: there is also a row for each such job with a 'turn' or an 'alias'.
-- Locks: none.
CREATE OR REPLACE VIEW sqlq_broken_ties AS
WITH kept AS NOT MATERIALIZED (SELECT id FROM sqlq_job_rows UNION ALL SELECT id FROM sqlq_finished_rows)
SELECT 'member' AS tie, m.batch_id AS subject_id, m.job_id FROM sqlq_members m
WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = m.job_id)
UNION ALL
SELECT DISTINCT 'dependent', e.job_id, e.job_id FROM sqlq_edges e
WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = e.job_id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = e.job_id)
UNION ALL
SELECT 'turn', t.job_id, t.job_id FROM sqlq_terms t WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = t.job_id)
UNION ALL
SELECT DISTINCT 'alias', a.job_id, a.job_id FROM sqlq_aliases a WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = a.job_id)
UNION ALL
SELECT 'steps', l.job_id, l.job_id FROM sqlq_long_jobs l WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = l.job_id)
UNION ALL
SELECT 'token', t.job_id, t.job_id FROM sqlq_tokens t WHERE NOT EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.id = t.job_id)
UNION ALL
SELECT 'batch', c.id, c.id FROM sqlq_batch_counts c
WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = c.id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = c.id)
UNION ALL
-- Where the joined job is still kept, its own going sees to the row.
SELECT DISTINCT 'joins', k.job_id, k.job_id FROM sqlq_joins k
WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = k.job_id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = k.job_id)
  AND NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = k.joined_id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = k.joined_id)
  AND NOT EXISTS (SELECT 1 FROM sqlq_aliases a WHERE a.id = k.joined_id)
UNION ALL
SELECT 'parent', watched.id, watched.id
FROM (SELECT DISTINCT substr(waits_on, 5)::bigint AS id FROM sqlq_job_rows WHERE waits_on > 'job:' AND waits_on < 'job;') watched
WHERE NOT EXISTS (SELECT 1 FROM kept j WHERE j.id = watched.id) AND NOT EXISTS (SELECT 1 FROM sqlq_notes n WHERE n.subject_id = watched.id);
