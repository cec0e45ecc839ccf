-- sqlq_lock_batches(INOUT batch_ids): leaves in a JSON array the batches that no producer is adding to, or else null.
-- Locks: tries their rows in sqlq_batch_locks.
DROP PROCEDURE IF EXISTS sqlq_lock_batches;
CREATE PROCEDURE sqlq_lock_batches(INOUT p_batch_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT CONCAT('[', GROUP_CONCAT(l.id), ']') INTO p_batch_ids FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id FOR UPDATE /*!80000 OF l */ SKIP LOCKED;
END;
