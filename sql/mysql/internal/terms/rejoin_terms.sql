-- sqlq_rejoin_terms(job_ids): puts jobs that have given up their positions, such as those about to reopen, last in
-- their orders. One that a parent had cancelled returns to the position of its enqueue, so the others go behind every id.
-- MySQL: each job must have left sqlq_terms. It gets its row again, and its key a 'turn' note.
-- Locks: the caller holds the jobs. The last positions are read apart from the INSERT, which would lock them.
DROP PROCEDURE IF EXISTS sqlq_rejoin_terms;
CREATE PROCEDURE sqlq_rejoin_terms(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_positions LONGTEXT CHARSET utf8mb4;
    DECLARE v_last_id BIGINT;

    SELECT COALESCE(MAX(id), 0) INTO v_last_id FROM sqlq_job_rows;
    SELECT CONCAT('[', GROUP_CONCAT('[', id, ',', place, ',', place_offset, ']'), ']') INTO v_positions FROM (
        SELECT mine.id, IF(mine.wait_kind = 'retry', mine.id, GREATEST(mine.id, v_last_id, COALESCE(t.place, 0))) AS place,
               IF(mine.wait_kind = 'retry', 0, COALESCE(t.place_offset, 0) + ROW_NUMBER() OVER (PARTITION BY mine.order_key ORDER BY mine.id)) AS place_offset
        FROM (SELECT DISTINCT given.id, j.order_key, j.wait_kind, (
                  SELECT job_id FROM sqlq_terms FORCE INDEX (in_order) WHERE order_key = j.order_key
                  ORDER BY order_key DESC, place DESC, place_offset DESC LIMIT 1) AS last_id
              FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
              LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id) mine
        LEFT JOIN sqlq_terms t FORCE INDEX (PRIMARY) ON t.job_id = mine.last_id) numbered;
    INSERT INTO sqlq_terms (job_id, place, place_offset, order_key, debounce_line, expires_at)
    SELECT j.id, given.place, given.place_offset, j.order_key, CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key), j.expires_at
    FROM JSON_TABLE(v_positions, '$[*]' COLUMNS (id BIGINT PATH '$[0]', place BIGINT PATH '$[1]', place_offset INT PATH '$[2]')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.awaits_turn = j.order_key IS NOT NULL;
    INSERT INTO sqlq_notes (kind, line) SELECT DISTINCT 'turn', j.order_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.order_key IS NOT NULL;
END;
