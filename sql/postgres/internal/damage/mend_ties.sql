-- sqlq_mend_ties(): puts right what sqlq_broken_ties shows. A member that is gone counts as cancelled, unless it had ended.
-- A dependent whose parent is gone fails, once its note is followed.
-- Locks: the rows that it deletes, which no other call wants.
CREATE OR REPLACE FUNCTION sqlq_mend_ties() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqlq_leave_terms(ARRAY(SELECT job_id FROM sqlq_broken_ties WHERE tie = 'turn'));
    PERFORM sqlq_forget_steps(ARRAY(SELECT job_id FROM sqlq_broken_ties WHERE tie = 'steps'));
    DELETE FROM sqlq_tokens WHERE job_id IN (SELECT job_id FROM sqlq_broken_ties WHERE tie = 'token');
    DELETE FROM sqlq_aliases WHERE job_id IN (SELECT job_id FROM sqlq_broken_ties WHERE tie = 'alias');
    WITH broken AS MATERIALIZED (SELECT * FROM sqlq_broken_ties), members AS (
        DELETE FROM sqlq_members WHERE (batch_id, job_id) IN (SELECT subject_id, job_id FROM broken WHERE tie = 'member')
    ), edges AS (
        DELETE FROM sqlq_edges WHERE job_id IN (SELECT job_id FROM broken WHERE tie = 'dependent') RETURNING parent_id
    )
    INSERT INTO sqlq_notes (kind, subject_id, cancelled)
    SELECT 'count', id, uncounted FROM (
        SELECT b.id, b.pending - (SELECT count(*) FROM sqlq_members m JOIN sqlq_job_rows j ON j.id = m.job_id
                    WHERE m.batch_id = b.id AND j.state NOT IN ('finished', 'failed', 'cancelled')) AS uncounted
        FROM sqlq_batches b WHERE b.id IN (SELECT subject_id FROM broken WHERE tie = 'member')) batches WHERE uncounted > 0
    UNION SELECT CASE tie WHEN 'batch' THEN 'count' ELSE tie END, job_id, 0 FROM broken WHERE tie IN ('batch', 'parent')
    UNION SELECT 'verdict', parent_id, 0 FROM edges;
END $$;
