-- sqlq_drop_verdicts(note_ids): deletes each of these verdicts that no edge or join leads to.
-- MySQL: it follows 'verdict' and 'untie' notes. A new note may be this transaction's own, which can't see what an overlapping
-- one deletes. So unless its verdict goes now, it is kept for one more look. A child may have been committed after its parent
-- had gone, and such a parent gets its 'joins' note here.
-- Locks: the caller holds the notes. Tries the verdicts, which only a call that is deleting them holds.
DROP PROCEDURE IF EXISTS sqlq_drop_verdicts;
CREATE PROCEDURE sqlq_drop_verdicts(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    -- A job that was discarded under an older snapshot may have left edges or aliases of its own.
    SELECT CONCAT('[', GROUP_CONCAT(n.subject_id), ']') INTO v_ids FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id WHERE n.kind = 'untie';
    CALL sqlq_delete_edges(v_ids);
    IF v_ids IS NOT NULL THEN
        CALL sqlq_drop_aliases(v_ids, NULL);
    END IF;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT k.job_id), ']') INTO v_ids FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id STRAIGHT_JOIN sqlq_joins k FORCE INDEX (by_joined) ON k.joined_id = n.subject_id
    WHERE (SELECT TRUE FROM sqlq_job_rows j FORCE INDEX (PRIMARY) WHERE j.id = k.job_id) IS NULL
      AND (SELECT TRUE FROM sqlq_notes other FORCE INDEX (by_subject) WHERE other.subject_id = k.job_id AND other.kind = 'joins' LIMIT 1) IS NULL;
    IF v_ids IS NOT NULL THEN
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'joins', id, UTC_TIMESTAMP(6) FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
    END IF;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT v.job_id), ']') INTO v_ids FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    STRAIGHT_JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = n.subject_id
    WHERE (SELECT 1 FROM sqlq_edges e FORCE INDEX (by_parent) WHERE e.parent_id = v.job_id LIMIT 1) IS NULL
      AND (SELECT 1 FROM sqlq_joins k FORCE INDEX (by_joined) WHERE k.joined_id = v.job_id LIMIT 1) IS NULL;
    IF v_ids IS NOT NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(v.job_id), ']') INTO v_ids FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = given.id FOR UPDATE /*!80000 OF v */ SKIP LOCKED;
        DELETE v FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_verdicts v FORCE INDEX (PRIMARY) ON v.job_id = given.id;
    END IF;
    DELETE n FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    WHERE n.tries > 0 OR FIND_IN_SET(n.subject_id, SUBSTRING(v_ids, 2, LENGTH(v_ids) - 2));
    UPDATE JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id SET n.tries = 1;
END;
