-- sqlq_settle_steps(outcomes, settlements): the part of sqlq_settle_claims for jobs with steps. One that must wait is
-- scheduled for the end of its sleep, or blocked until its signal, its join or its timeout. One that erred gets its expiry back.
-- MySQL: a signal that this does not see has a note, which is followed only once the caller lets go of the job.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_settle_steps;
CREATE PROCEDURE sqlq_settle_steps(p_outcomes LONGTEXT CHARSET utf8mb4, p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_waiting, v_waits, v_to_review, v_expiring LONGTEXT CHARSET utf8mb4;

    SELECT GROUP_CONCAT(IF(given.fate = 'waiting', given.id, NULL)), CONCAT('[', GROUP_CONCAT(IF(
               l.expires_at IS NOT NULL AND given.fate IN ('retry', 'failed', 'no rerun', 'culprit'), given.id, NULL)), ']')
    INTO v_waiting, v_expiring FROM JSON_TABLE(p_settlements, '$[*]' COLUMNS (id BIGINT PATH '$.id', fate VARCHAR(10) PATH '$.fate')) given
    STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id;
    IF v_waiting IS NOT NULL THEN
        -- The signals are read apart from the UPDATE, which would wait for their senders.
        SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(s.job_id, HEX(s.name))), ']'),
               CONCAT('[', GROUP_CONCAT(IF(s.kind IN ('join', 'receive_any'), JSON_ARRAY(s.job_id, HEX(s.name), s.kind), NULL)), ']') INTO v_waits, v_to_review
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', name VARCHAR(255) CHARSET utf8mb4 PATH '$.name')) given
        STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id AND s.name = CAST(given.name AS BINARY)
        WHERE FIND_IN_SET(given.id, v_waiting) AND s.state = 'waiting' AND (s.due_at <= v_now) IS NOT TRUE AND (s.kind <> 'receive' OR (
            SELECT TRUE FROM sqlq_signals sent FORCE INDEX (by_job) WHERE sent.job_id = s.job_id AND sent.name = s.name LIMIT 1) IS NULL);
        UPDATE JSON_TABLE(v_waits, '$[*]' COLUMNS (id BIGINT PATH '$[0]', name VARCHAR(510) CHARSET ascii PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = given.id AND s.name = UNHEX(given.name)
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = IF(s.kind = 'sleep', 'scheduled', 'blocked'), j.wait_kind = IF(s.kind IN ('sleep', 'join'), s.kind, 'signal'),
            j.waits_on = IF(s.kind = 'join', CAST('after' AS BINARY), CONCAT(CAST(IF(s.kind = 'sleep', 'sleep:', 'signal:') AS BINARY), s.name)),
            j.due_at = s.due_at, j.run_at = COALESCE(s.due_at, j.run_at);
    END IF;
    IF v_to_review IS NOT NULL THEN  -- A note finds out whether these waits are already over.
        UPDATE JSON_TABLE(v_to_review, '$[*]' COLUMNS (id BIGINT PATH '$[0]', name VARCHAR(510) CHARSET ascii PATH '$[1]', kind VARCHAR(20) PATH '$[2]')) given
        STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id SET l.awaited_join = UNHEX(given.name) WHERE given.kind = 'join';
        INSERT INTO sqlq_notes (kind, subject_id, line) SELECT IF(kind = 'join', 'dependent', 'signal'), id, UNHEX(name)
        FROM JSON_TABLE(v_to_review, '$[*]' COLUMNS (id BIGINT PATH '$[0]', name VARCHAR(510) CHARSET ascii PATH '$[1]', kind VARCHAR(20) PATH '$[2]')) given;
    END IF;
    IF v_expiring IS NOT NULL THEN
        UPDATE JSON_TABLE(v_expiring, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = given.id
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id STRAIGHT_JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = given.id
        SET j.expires_at = l.expires_at, t.expires_at = l.expires_at;
    END IF;
END;
