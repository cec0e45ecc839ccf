-- CALL sqlq_clear_ended(cancelled_after, failed_after, after_id): looks at a page of the jobs, and deletes those that were cancelled
-- or have expired at least cancelled_after seconds ago, and those that failed at least failed_after seconds ago. Null means never.
-- For a job that is older than version 3 of the schema, the time counts from that upgrade. It leaves a job that holds an order,
-- and one that a retry would bring back: of its parent, of its batch or, for a batch, of a member that is not old enough to go.
-- Give a null after_id at first. Returns one row: cleared, and next, which is the after_id of the next page, or null after the last.
-- MySQL: no index has only these jobs, so a page has those in every state.
-- Locks: tries the jobs.
DROP PROCEDURE IF EXISTS sqlq_clear_ended;
CREATE PROCEDURE sqlq_clear_ended(p_cancelled_after DOUBLE, p_failed_after DOUBLE, p_after_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_cancelled_by DATETIME(6) DEFAULT UTC_TIMESTAMP(6) - INTERVAL ROUND(p_cancelled_after * 1e6) MICROSECOND;
    DECLARE v_failed_by DATETIME(6) DEFAULT UTC_TIMESTAMP(6) - INTERVAL ROUND(p_failed_after * 1e6) MICROSECOND;
    DECLARE v_after_id BIGINT DEFAULT COALESCE(p_after_id, 0);
    DECLARE v_next, v_id, v_parent_id, v_batch_id BIGINT;
    DECLARE v_ids, v_going LONGTEXT CHARSET utf8mb4 DEFAULT '';
    DECLARE v_page_size, v_cleared INT DEFAULT 0;
    DECLARE v_own BOOLEAN;
    DECLARE c_old CURSOR FOR
        SELECT j.id, p.id, b.id FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        LEFT JOIN sqlq_job_rows p FORCE INDEX (PRIMARY) ON p.id = CAST(IF(j.wait_kind = 'retry', SUBSTRING(j.waits_on, 7), NULL) AS SIGNED)
        LEFT JOIN sqlq_job_rows b FORCE INDEX (PRIMARY) ON b.id = j.batch_id AND (
            b.state <> 'failed' OR j.state = 'failed' OR (j.expires_at <= j.finished_at AND LEFT(j.error, 8) = 'Expired:'))
        WHERE j.finished_at <= CASE WHEN j.state = 'cancelled' THEN v_cancelled_by WHEN j.state = 'failed' AND NOT j.keeps_turn THEN v_failed_by END
          AND IF(j.task = 'pysqlq.batch', (
                  SELECT TRUE FROM sqlq_members m FORCE INDEX (PRIMARY) STRAIGHT_JOIN sqlq_job_rows k FORCE INDEX (PRIMARY) ON k.id = m.job_id
                  WHERE m.batch_id = j.id AND k.state <> 'finished' AND (k.finished_at <= CASE
                      WHEN k.state = 'cancelled' THEN v_cancelled_by WHEN k.state = 'failed' AND NOT k.keeps_turn THEN v_failed_by END) IS NOT TRUE
                  LIMIT 1), NULL) IS NULL
        ORDER BY j.id;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_size_limit('notes per round', v_page_size);
    CALL sqlq_begin_change(v_own);
    SELECT IF(upgraded_at > v_cancelled_by, NULL, v_cancelled_by), IF(upgraded_at > v_failed_by, NULL, v_failed_by) INTO v_cancelled_by, v_failed_by
    FROM (SELECT TIMESTAMP '1970-01-01 00:00:00' + INTERVAL MAX(version) + 0 SECOND AS upgraded_at FROM sqlq_ledger WHERE part = 'upgraded at') ledger;
    SELECT IF(COUNT(*) = v_page_size, MAX(id), NULL), CONCAT('[', GROUP_CONCAT(IF(is_old, id, NULL)), ']') INTO v_next, v_ids FROM (
        SELECT id, finished_at <= CASE state WHEN 'cancelled' THEN v_cancelled_by WHEN 'failed' THEN v_failed_by END AS is_old
        FROM sqlq_job_rows FORCE INDEX (PRIMARY) WHERE id > v_after_id ORDER BY id LIMIT v_page_size) page;
    SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
    IF v_ids IS NOT NULL THEN
        OPEN c_old;
        BEGIN
            DECLARE EXIT HANDLER FOR NOT FOUND CLOSE c_old;
            LOOP  -- A parent or a batch is older than the jobs that it keeps, so a whole chain goes in one pass.
                FETCH c_old INTO v_id, v_parent_id, v_batch_id;
                IF COALESCE(FIND_IN_SET(v_parent_id, v_going), TRUE) AND COALESCE(FIND_IN_SET(v_batch_id, v_going), TRUE) THEN
                    SET v_going = CONCAT_WS(',', NULLIF(v_going, ''), v_id);
                END IF;
            END LOOP;
        END;
        CALL sqlq_delete_jobs(CONCAT('[', v_going, ']'), v_cleared);
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_cleared AS cleared, v_next AS next;
END;
