-- sqlq_mend_ties(): puts right what sqlq_broken_ties and sqlq_wrong_counts show. A dependent whose parent is gone fails, once
-- its note is followed.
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
    INSERT INTO sqlq_notes (kind, subject_id, failed, cancelled)
    SELECT 'count', id, failed, cancelled FROM sqlq_wrong_counts()
    UNION SELECT CASE tie WHEN 'batch' THEN 'count' ELSE tie END, job_id, 0, 0 FROM broken WHERE tie IN ('batch', 'parent', 'joins')
    UNION SELECT 'verdict', parent_id, 0, 0 FROM edges;
END $$;
