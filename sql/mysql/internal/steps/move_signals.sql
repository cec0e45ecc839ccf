-- sqlq_move_signals(job_ids): passes the signals for those of these ids that are aliases to their jobs, with a note for each.
-- Locks: the caller holds the jobs or their notes. The signals, by primary key only.
DROP PROCEDURE IF EXISTS sqlq_move_signals;
CREATE PROCEDURE sqlq_move_signals(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_moves LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(JSON_ARRAY(s.id, a.job_id)), ']') INTO v_moves FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_aliases a FORCE INDEX (PRIMARY) ON a.id = given.id STRAIGHT_JOIN sqlq_signals s FORCE INDEX (by_job) ON s.job_id = a.id;
    IF v_moves IS NOT NULL THEN
        UPDATE JSON_TABLE(v_moves, '$[*]' COLUMNS (id BIGINT PATH '$[0]', job_id BIGINT PATH '$[1]')) given
        STRAIGHT_JOIN sqlq_signals s FORCE INDEX (PRIMARY) ON s.id = given.id SET s.job_id = given.job_id;
        INSERT INTO sqlq_notes (kind, subject_id)
        SELECT DISTINCT 'signal', job_id FROM JSON_TABLE(v_moves, '$[*]' COLUMNS (job_id BIGINT PATH '$[1]')) given;
    END IF;
END;
