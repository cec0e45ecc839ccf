-- sqlq_mend_ties(): puts right what sqlq_broken_ties and sqlq_wrong_counts show. A dependent whose parent is gone fails, once
-- its note is followed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_mend_ties;
CREATE VIEW sqlq_mend_ties (unused) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_mend_ties_call INSTEAD OF INSERT ON sqlq_mend_ties
BEGIN
    INSERT INTO sqlq_pass_turns
    SELECT j.order_key, now FROM sqlq_clock, sqlq_broken_ties t CROSS JOIN sqlq_job_rows j ON j.id = t.job_id WHERE tie = 'turn';
    INSERT INTO sqlq_note_group SELECT id, 'failed', failed, '[]' FROM sqlq_wrong_counts;
    INSERT INTO sqlq_note_group SELECT id, 'cancelled', cancelled, '[]' FROM sqlq_wrong_counts;
    DELETE FROM sqlq_members WHERE (batch_id, job_id) IN (SELECT subject_id, job_id FROM sqlq_broken_ties WHERE tie = 'member');
    INSERT INTO sqlq_delete_jobs SELECT json_group_array(job_id) FROM sqlq_broken_ties WHERE tie IN ('dependent', 'batch', 'steps', 'alias');
    DELETE FROM sqlq_tokens WHERE job_id IN (SELECT job_id FROM sqlq_broken_ties WHERE tie = 'token');
    INSERT INTO sqlq_notes (kind, subject_id) SELECT tie, job_id FROM sqlq_broken_ties WHERE tie IN ('parent', 'debounce', 'joins');
END;
