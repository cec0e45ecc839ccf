-- CALL sqlq_enqueue_all(batches): enqueues many jobs in the caller's transaction, all or none.
-- The parameter is a JSON array of groups, {"task", "options", "args"}, where args lists each job's arguments as JSON text.
-- In place of "args" a group may have "jobs": objects that each hold one job's "args", and any of its own queue, priority,
-- wait, run_at, unique_key, concurrency_key, limit_key, rate_key, order_key, debounce_key and fair_key, which override the
-- group's options.
-- Returns one row: ids, a JSON array in the same order.
-- MySQL: an existing one is left in place, because Oracle's MySQL can't replace it without dropping its grants. If a
-- migration is replacing a routine behind it, it waits for that.
-- Locks: as sqlq_insert_group.
CREATE PROCEDURE IF NOT EXISTS sqlq_enqueue_all(p_batches LONGTEXT CHARSET utf8mb4)
SQL SECURITY DEFINER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_tries INT DEFAULT 0;
    DECLARE CONTINUE HANDLER FOR 1305 BEGIN
        SET v_tries = v_tries + 1;
        IF v_tries > 100 THEN
            RESIGNAL;
        END IF;
        DO SLEEP(0.05);
    END;
    WHILE v_ids IS NULL DO
        CALL sqlq_insert_batches(p_batches, v_ids);
    END WHILE;
    SELECT v_ids AS ids;
END;
