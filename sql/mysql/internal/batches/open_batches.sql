-- sqlq_open_batches(batch_ids, OUT held): lets producers add to these batches again.
-- MySQL: held is a list of those that it could not open. The file also has sqlq_lock_batches, through which a batch is
-- locked to open, end or drop it.
-- Locks: tries their rows in sqlq_batch_locks.

-- sqlq_lock_batches(INOUT batch_ids): leaves in a JSON array the batches that no producer is adding to, or else null.
-- Locks: tries their rows in sqlq_batch_locks.
DROP PROCEDURE IF EXISTS sqlq_lock_batches;
CREATE PROCEDURE sqlq_lock_batches(INOUT p_batch_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT CONCAT('[', GROUP_CONCAT(l.id), ']') INTO p_batch_ids FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id FOR UPDATE /*!80000 OF l */ SKIP LOCKED;
END;

DROP PROCEDURE IF EXISTS sqlq_open_batches;
CREATE PROCEDURE sqlq_open_batches(p_batch_ids LONGTEXT CHARSET utf8mb4, OUT p_held LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_locked LONGTEXT CHARSET utf8mb4;

    SELECT CONCAT('[', GROUP_CONCAT(l.id), ']') INTO v_locked FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id WHERE NOT l.is_open;
    CALL sqlq_lock_batches(v_locked);
    UPDATE JSON_TABLE(v_locked, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id SET l.is_open = TRUE;
    SELECT GROUP_CONCAT(l.id) INTO p_held FROM JSON_TABLE(p_batch_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_batch_locks l FORCE INDEX (PRIMARY) ON l.id = given.id WHERE NOT l.is_open;
END;
