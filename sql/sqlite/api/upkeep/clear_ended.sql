-- sqlq_clear_ended(cancelled_after, failed_after, after_id): looks at a page of the jobs, and deletes those that were cancelled
-- or have expired at least cancelled_after seconds ago, and those that failed at least failed_after seconds ago. Null means never.
-- For a job that is older than version 3 of the schema, the time counts from that upgrade. It leaves a job that holds an order,
-- and one that a retry would bring back: of its parent, of its batch or, for a batch, of a member that is not old enough to go.
-- Give a null after_id at first. Returns one row: cleared, and next, which is the after_id of the next page, or null after the last.
-- SQLite: the reply is a JSON array of the two, or just the number after the last page.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_clear_ended;
CREATE VIEW sqlq_clear_ended (cancelled_after, failed_after, after_id) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_clear_ended_call INSTEAD OF INSERT ON sqlq_clear_ended
BEGIN
    INSERT INTO sqlq_clear_page
    SELECT iif(upgraded_at > now - NEW.cancelled_after, NULL, now - NEW.cancelled_after), iif(upgraded_at > now - NEW.failed_after, NULL, now - NEW.failed_after), (
        SELECT json_group_array(id) FROM (
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended WHERE state = 'failed' AND id > coalesce(NEW.after_id, 0)
            UNION ALL
            SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_ended WHERE state = 'cancelled' AND id > coalesce(NEW.after_id, 0)
            ORDER BY id LIMIT (SELECT notes_per_round FROM sqlq_size_limits)))
    FROM sqlq_clock, (SELECT max(version) + 0 AS upgraded_at FROM sqlq_ledger WHERE part = 'upgraded at');
END;

DROP VIEW IF EXISTS sqlq_clear_page;
CREATE VIEW sqlq_clear_page (cancelled_by, failed_by, job_ids) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_clear_page_call INSTEAD OF INSERT ON sqlq_clear_page
BEGIN
    UPDATE sqlq_scratch SET candidates = (
        WITH RECURSIVE old_jobs AS MATERIALIZED (
            SELECT j.id, (SELECT p.id FROM sqlq_job_rows p WHERE p.id = iif(j.wait_kind = 'retry', CAST(substr(j.waits_on, 7) AS INTEGER), NULL)) AS parent_id,
                   (SELECT b.id FROM sqlq_job_rows b WHERE b.id = j.batch_id AND (
                       +b.state <> 'failed' OR j.state = 'failed' OR (j.expires_at <= j.finished_at AND j.error GLOB 'Expired:*'))) AS batch_id
            FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
            WHERE j.finished_at <= CASE WHEN j.state = 'cancelled' THEN NEW.cancelled_by WHEN NOT j.keeps_turn THEN NEW.failed_by END
              AND (j.task <> 'pysqlq.batch' OR NOT EXISTS (
                      SELECT 1 FROM sqlq_members m CROSS JOIN sqlq_job_rows k ON k.id = m.job_id
                      WHERE m.batch_id = j.id AND +k.state <> 'finished' AND (k.finished_at <= CASE
                          WHEN k.state = 'cancelled' THEN NEW.cancelled_by WHEN k.state = 'failed' AND NOT k.keeps_turn THEN NEW.failed_by END) IS NOT TRUE))
        ), kept (id) AS (  -- A job goes with the parent or the batch that has kept it, so a whole chain goes in one pass.
            SELECT id FROM old_jobs
            WHERE (parent_id IS NOT NULL AND parent_id NOT IN (SELECT id FROM old_jobs)) OR (batch_id IS NOT NULL AND batch_id NOT IN (SELECT id FROM old_jobs))
            UNION SELECT o.id FROM kept CROSS JOIN old_jobs o ON kept.id IN (o.parent_id, o.batch_id)
        )
        SELECT json_group_array(id) FROM old_jobs WHERE id NOT IN kept);
    INSERT INTO sqlq_delete_jobs SELECT candidates FROM sqlq_scratch;
    UPDATE sqlq_scratch SET candidates = NULL, reply = iif(
        json_array_length(NEW.job_ids) = (SELECT notes_per_round FROM sqlq_size_limits),
        json_array(json_array_length(candidates), NEW.job_ids ->> '$[#-1]'), json_array_length(candidates));
END;

-- statement: write
INSERT INTO sqlq_clear_ended (cancelled_after, failed_after, after_id) VALUES (:cancelled_after, :failed_after, :after_id);
-- statement: reply
SELECT coalesce(value ->> 0, value) AS cleared, value ->> 1 AS next FROM sqlq_reply;
