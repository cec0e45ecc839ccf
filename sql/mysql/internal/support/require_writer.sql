-- sqlq_require_writer(): in a Galera cluster, refuses the call unless this node is the queue's writer, or can become it. A row's
-- lock holds only on its own node, so two writers would both admit a job at one limit.
-- The writer has a lease, which its calls renew. Another node takes over once that has run out, or no process is registered.
-- The refusal has the number of a read-only server, so that a driver connects again as it does in a failover.
-- Locks: none, except that under autocommit it renews or takes the lease in a transaction of its own.

-- sqlq_lease_writer(node): the part that needs the lease to be renewed or taken over.
DROP PROCEDURE IF EXISTS sqlq_lease_writer;
CREATE PROCEDURE sqlq_lease_writer(p_node VARBINARY(300))
SQL SECURITY INVOKER BEGIN
    DECLARE v_writer VARBINARY(300);
    DECLARE v_message VARCHAR(128) CHARSET utf8mb4;
    DECLARE v_own, v_is_fresh, v_is_in_use BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    IF v_own THEN
        SELECT MAX(node) INTO v_writer FROM sqlq_writer WHERE id = 1 FOR UPDATE;
    END IF;
    -- The lease outlasts the five seconds for which a cluster stands still when it loses some other node.
    SELECT MAX(node), MAX(renewed_at) > UTC_TIMESTAMP(6) - INTERVAL 10 SECOND, EXISTS (SELECT 1 FROM sqlq_processes)
    INTO v_writer, v_is_fresh, v_is_in_use FROM sqlq_writer WHERE id = 1;
    IF v_writer <> p_node AND v_is_fresh AND v_is_in_use THEN
        SET v_message = LEFT(CONCAT('a queue needs all its writes on one node of a cluster, and they go to ', CONVERT(v_writer USING utf8mb4)), 128);
        SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1290, MESSAGE_TEXT = v_message;
    ELSEIF v_own THEN
        UPDATE sqlq_writer SET node = p_node, renewed_at = UTC_TIMESTAMP(6) WHERE id = 1;
        -- A call for work writes its process's row, so one that is still under way on the old writer can't commit after this.
        IF v_writer <> p_node THEN
            UPDATE sqlq_processes SET heartbeat_at = heartbeat_at + INTERVAL 1 MICROSECOND WHERE id > 0;
        END IF;
    END IF;
    CALL sqlq_end(v_own, TRUE);
END;

DROP PROCEDURE IF EXISTS sqlq_require_writer;
CREATE PROCEDURE sqlq_require_writer()
SQL SECURITY INVOKER BEGIN
    DECLARE v_needs_lease BOOLEAN;

    SELECT MAX(node <> CAST(CONCAT(@@hostname, ':', @@port) AS BINARY) OR renewed_at < UTC_TIMESTAMP(6) - INTERVAL 1 SECOND)
    INTO v_needs_lease FROM sqlq_writer WHERE id = 1;
    IF v_needs_lease THEN
        CALL sqlq_lease_writer(CONCAT(@@hostname, ':', @@port));
    END IF;
END;
