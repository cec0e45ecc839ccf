-- sqlq_mend_ties(): puts right what sqlq_broken_ties and sqlq_wrong_counts show. A dependent whose parent is gone fails, once
-- its note is followed.
-- Locks: the rows that it deletes, which no other call wants.
DROP PROCEDURE IF EXISTS sqlq_mend_ties;
CREATE PROCEDURE sqlq_mend_ties()
SQL SECURITY INVOKER BEGIN
    DECLARE v_members, v_dependents, v_notes, v_turns, v_aliased, v_long, v_tokens LONGTEXT CHARSET utf8mb4;
    DECLARE v_found INT;

    CALL sqlq_allow_long_lists();
    SELECT CONCAT('[', GROUP_CONCAT('[', id, ',', failed, ',', cancelled, ']'), ']') INTO v_notes FROM sqlq_wrong_counts;
    INSERT INTO sqlq_notes (kind, subject_id, failed, cancelled) SELECT 'count', id, failed, cancelled
    FROM JSON_TABLE(v_notes, '$[*]' COLUMNS (id BIGINT PATH '$[0]', failed INT PATH '$[1]', cancelled INT PATH '$[2]')) given;
    REPEAT  -- All the ties might not fit in one value.
        SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(IF(tie = 'member', JSON_ARRAY(subject_id, job_id), NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(tie = 'dependent', job_id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(tie IN ('batch', 'parent', 'joins'), JSON_ARRAY(job_id, IF(tie = 'batch', 'count', tie)), NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(tie = 'turn', job_id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(tie = 'alias', job_id, NULL)), ']'),
               CONCAT('[', GROUP_CONCAT(IF(tie = 'steps', job_id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(tie = 'token', job_id, NULL)), ']')
        INTO v_found, v_members, v_dependents, v_notes, v_turns, v_aliased, v_long, v_tokens FROM (SELECT * FROM sqlq_broken_ties LIMIT 100000) page;
        DELETE m FROM JSON_TABLE(v_members, '$[*]' COLUMNS (batch_id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_members m FORCE INDEX (PRIMARY) ON m.batch_id = given.batch_id AND m.job_id = given.job_id;
        INSERT INTO sqlq_notes (subject_id, kind)
        SELECT * FROM JSON_TABLE(v_notes, '$[*]' COLUMNS (id BIGINT PATH '$[0]', kind VARCHAR(10) PATH '$[1]')) given;
        CALL sqlq_delete_edges(v_dependents);
        CALL sqlq_leave_terms(v_turns);
        CALL sqlq_drop_aliases(v_aliased, NULL);
        CALL sqlq_forget_steps(v_long);
        DELETE t FROM JSON_TABLE(v_tokens, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_tokens t FORCE INDEX (PRIMARY) ON t.job_id = given.id;
    UNTIL v_found < 100000 END REPEAT;
END;
