-- sqlq_drop_batches(batch_ids, OUT held_open): deletes the rows of batches whose jobs are no longer kept.
-- held_open is a list of the batches that a producer is still adding to.
-- Locks: tries their rows in sqlq_batch_locks.
DROP PROCEDURE IF EXISTS sqlq_drop_batches;
CREATE PROCEDURE sqlq_drop_batches(p_batch_ids LONGTEXT CHARSET utf8mb4, OUT p_held_open LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_locked LONGTEXT CHARSET utf8mb4 DEFAULT p_batch_ids;

    CALL sqlq_lock_batches(v_locked);
    DELETE l FROM JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id;
    DELETE c FROM JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_counts c FORCE INDEX (PRIMARY) ON c.id = given.id;
    SELECT GROUP_CONCAT(l.id) INTO p_held_open FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id;
END;
