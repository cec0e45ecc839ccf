-- sqlq_follow_edges(note_ids, are_urgent, most, OUT changed): reviews or brings back a page of the dependents that 'parent'
-- and 'dependent' notes concern. A note stays for as long as it has dependents left.
-- A dependent watches one parent at a time, as a job that waits at a join watches one of its jobs. Its waits_on says which:
--   'after'     none yet
--   'job:ID'    It is blocked, and this parent has not ended.
--   'retry:ID'  It was cancelled because of this parent, and comes back if that does.
-- MySQL: a page has up to `most` dependents.
-- Locks: the caller holds the notes. Tries the dependents, then as sqlq_review_dependents.
DROP PROCEDURE IF EXISTS sqlq_follow_edges;
CREATE PROCEDURE sqlq_follow_edges(p_note_ids LONGTEXT CHARSET utf8mb4, p_are_urgent BOOLEAN, p_most INT, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lines, v_ids, v_blocked, v_cancelled, v_joining, v_left LONGTEXT CHARSET utf8mb4;
    DECLARE v_found, v_most_edges, v_count INT;

    -- Each note gives the lines in which its dependents wait, or else its one job.
    SELECT CONCAT('[', GROUP_CONCAT(IF(n.kind = 'dependent', CONCAT('[', n.id, ',"",', n.subject_id, ']'), CONCAT_WS(',',
               IF(p.state IN ('scheduled', 'ready', 'blocked', 'claimed'), NULL, CONCAT('[', n.id, ',"job:', n.subject_id, '"]')),
               IF(COALESCE(p.state, v.state) NOT IN ('failed', 'cancelled', 'discarded') OR a.id IS NOT NULL,
                  CONCAT('[', n.id, ',"retry:', n.subject_id, '"]'), NULL)))), ']')
    INTO v_lines FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    LEFT JOIN sqlq_job_rows p FORCE INDEX (PRIMARY) ON p.id = n.subject_id LEFT JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = n.subject_id
    LEFT JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = n.subject_id;
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(DISTINCT id), ']') INTO v_found, v_ids FROM (
        (SELECT j.id FROM JSON_TABLE(v_lines, '$[*]' COLUMNS (note_id BIGINT PATH '$[0]', line VARCHAR(30) PATH '$[1]', job_id BIGINT PATH '$[2]')) given
         STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (to_promote) ON j.waits_on = CAST(given.line AS BINARY) LIMIT p_most)
        UNION ALL
        (SELECT j.id FROM JSON_TABLE(v_lines, '$[*]' COLUMNS (note_id BIGINT PATH '$[0]', line VARCHAR(30) PATH '$[1]', job_id BIGINT PATH '$[2]')) given
         STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.job_id WHERE j.waits_on = 'after')
        LIMIT p_most) noted;

    SET p_changed = 0;
    IF v_ids IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'after', j.id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'retry', j.id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(j.wait_kind = 'join', j.id, NULL)), ']'), SUM(j.awaited_parents)
        INTO v_blocked, v_cancelled, v_joining, v_count FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */ SKIP LOCKED;
        -- The number of edges to read is bounded too, since each job may have thousands.
        CALL sqlq_size_limit('parents', v_most_edges);
        IF v_count > v_most_edges THEN
            SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_blocked FROM (
                SELECT j.id, SUM(j.awaited_parents) OVER (ORDER BY j.id) - j.awaited_parents AS edges_before
                FROM JSON_TABLE(v_blocked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
                STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id) counted WHERE edges_before < v_most_edges;
        END IF;
    END IF;
    IF v_cancelled IS NOT NULL THEN  -- These come first, as they may be parents of the others.
        CALL sqlq_set_ending('reopened', v_cancelled, NULL, NULL, p_changed);
    END IF;
    IF v_blocked IS NOT NULL THEN
        CALL sqlq_review_dependents(v_blocked, p_are_urgent, v_count);
        SET p_changed = p_changed + v_count;
    END IF;
    IF v_joining IS NOT NULL THEN
        CALL sqlq_review_joins(v_joining, v_count);
        SET p_changed = p_changed + v_count;
    END IF;

    IF p_changed < v_found OR v_found = p_most THEN
        SELECT CONCAT('[', GROUP_CONCAT(IF(has_more, note_id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(has_more, NULL, note_id)), ']')
        INTO v_left, p_note_ids FROM (
            SELECT given.note_id, MAX(
                       EXISTS (SELECT 1 FROM sqlq_job_rows j FORCE INDEX (to_promote) WHERE j.waits_on = CAST(given.line AS BINARY))
                       OR EXISTS (SELECT 1 FROM sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE j.id = given.job_id AND j.waits_on = 'after')) AS has_more
            FROM JSON_TABLE(v_lines, '$[*]' COLUMNS (note_id BIGINT PATH '$[0]', line VARCHAR(30) PATH '$[1]', job_id BIGINT PATH '$[2]')) given
            GROUP BY given.note_id) checked;
        CALL sqlq_put_off_notes(v_left, p_changed = 0 AND NOT p_are_urgent);
    END IF;
    CALL sqlq_delete_notes(p_note_ids);
END;
