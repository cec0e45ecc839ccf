-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

-- statement: set_up
-- A call that its caller has given up on must not go on waiting, with the locks that it has already taken.
-- The rest undoes server defaults that would refuse the queue's statements, cut them or their results short, or change their meaning.
-- Oracle's MySQL may tell a new connection that autocommit is on when it is off, so the driver's own check can't be trusted.
SET SESSION innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}, autocommit = 1,
    sql_safe_updates = 0, sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615,
    sql_auto_is_null = 0, completion_type = 0, unique_checks = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'
    /*M! , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */;
-- statement: is_read_only
-- Later versions of MariaDB give read_only as a word, and not as a number.
SELECT CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR CONCAT(@@global.innodb_read_only) NOT IN ('0', 'OFF');
-- statement: may_override_read_only
-- Whether the server might let this user write while it is read-only. A role's privileges are not listed, so any role
-- counts. A wrong yes only costs a look at read_only before each write.
SELECT COALESCE(CURRENT_ROLE(), 'NONE') <> 'NONE' OR EXISTS (
    SELECT 1 FROM information_schema.user_privileges WHERE privilege_type IN ('SUPER', 'READ_ONLY ADMIN', 'CONNECTION_ADMIN'));
-- statement: begin
START TRANSACTION;
-- statement: identify
-- Hosted servers may all have one host name, so Oracle's MySQL also gives its own id.
SELECT LOWER(DATABASE()), CONCAT(@@hostname, ':', @@port /*!80000 , ':', @@server_uuid */);
