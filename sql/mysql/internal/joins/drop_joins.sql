-- sqlq_drop_joins(note_ids, most, OUT dropped): follows 'joins' notes, for jobs that are gone. It deletes a page of their rows in sqlq_joins, so that
-- the verdicts which those kept can go. A note stays for as long as its job has rows left.
-- Locks: the caller holds the notes. Tries the rows, by primary key only, as a range would wait for producers.
DROP PROCEDURE IF EXISTS sqlq_drop_joins;
CREATE PROCEDURE sqlq_drop_joins(p_note_ids LONGTEXT CHARSET utf8mb4, p_most INT, OUT p_dropped INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_rows, v_done LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT '[', job_id, ',', joined_id, ',', is_child, ']'), ']') INTO v_rows FROM (
        SELECT k.* FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
        STRAIGHT_JOIN sqlq_joins k FORCE INDEX (PRIMARY) ON k.job_id = n.subject_id LIMIT p_most) page;
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT('[', k.job_id, ',', k.joined_id, ',', k.is_child, ']'), ']') INTO p_dropped, v_rows
    FROM JSON_TABLE(v_rows, '$[*]' COLUMNS (job_id BIGINT PATH '$[0]', joined_id BIGINT PATH '$[1]', is_child INT PATH '$[2]')) given
    STRAIGHT_JOIN sqlq_joins k FORCE INDEX (PRIMARY) ON k.job_id = given.job_id AND k.joined_id = given.joined_id AND k.is_child = given.is_child
    FOR UPDATE /*!80000 OF k */ SKIP LOCKED;
    DELETE k FROM JSON_TABLE(v_rows, '$[*]' COLUMNS (job_id BIGINT PATH '$[0]', joined_id BIGINT PATH '$[1]', is_child INT PATH '$[2]')) given
    STRAIGHT_JOIN sqlq_joins k FORCE INDEX (PRIMARY) ON k.job_id = given.job_id AND k.joined_id = given.joined_id AND k.is_child = given.is_child;
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT 'verdict', id, UTC_TIMESTAMP(6) FROM JSON_TABLE(v_rows, '$[*]' COLUMNS (id BIGINT PATH '$[1]')) given;
    SELECT CONCAT('[', GROUP_CONCAT(n.id), ']') INTO v_done FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    WHERE (SELECT TRUE FROM sqlq_joins k FORCE INDEX (PRIMARY) WHERE k.job_id = n.subject_id LIMIT 1) IS NULL;
    CALL sqlq_put_off_notes(p_note_ids, p_dropped = 0);
    CALL sqlq_delete_notes(v_done);
END;
