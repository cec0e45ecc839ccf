-- The statements with which `pysqlq migrate`, `check` and `uninstall` inspect and change an install. {name} is filled in as text.
-- Locks: take_lock keeps other migrations out until the connection closes. The rest wait for a lock only briefly.

-- statement: unfit
SELECT CASE
    WHEN DATABASE() IS NULL THEN 'the URL names no database'
    WHEN INET_ATON(SUBSTRING_INDEX(VERSION(), '-', 1)) < INET_ATON(IF(VERSION() LIKE '%MariaDB%', '10.6.9', '8.0.29'))
        THEN CONCAT('MySQL 8.0.29 or MariaDB 10.6.9 or later is needed, and this server is ', VERSION()) END;
-- statement: unfit_settings
-- Each row has a setting that the queue can't work under, and its value. Only an administrator can change binlog_format.
SHOW SESSION VARIABLES
WHERE (variable_name = 'binlog_format' AND value = 'STATEMENT' AND @@log_bin AND @@sql_log_bin)
   OR (variable_name = 'max_error_count' AND value = '0');
-- statement: prepare
SET NAMES utf8mb4;
SET SESSION autocommit = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, sql_safe_updates = 0, sql_notes = 0;
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- A routine keeps the sql_mode that it was created under, whatever its caller's is.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';
-- statement: save_settings
-- On the application's connection, this comes before prepare, and restore_settings undoes that.
SET @sqlq_client = @@character_set_client, @sqlq_results = @@character_set_results, @sqlq_collation = @@collation_connection,
    @sqlq_autocommit = @@autocommit, @sqlq_table_wait = @@lock_wait_timeout, @sqlq_row_wait = @@innodb_lock_wait_timeout,
    @sqlq_safe_updates = @@sql_safe_updates, @sqlq_notes = @@sql_notes, @sqlq_mode = @@sql_mode,
    @sqlq_isolation = /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */;
-- statement: restore_settings
SET SESSION character_set_client = @sqlq_client, character_set_results = @sqlq_results, collation_connection = @sqlq_collation,
    autocommit = @sqlq_autocommit, lock_wait_timeout = @sqlq_table_wait, innodb_lock_wait_timeout = @sqlq_row_wait,
    sql_safe_updates = @sqlq_safe_updates, sql_notes = @sqlq_notes, sql_mode = @sqlq_mode,
    /*M! tx_isolation */ /*!80000 transaction_isolation */ = @sqlq_isolation;
-- statement: free_lock
DO RELEASE_LOCK(CONCAT('sqlq migrate ', CRC32(DATABASE())));
-- statement: take_lock
SELECT GET_LOCK(CONCAT('sqlq migrate ', CRC32(DATABASE())), 0);
-- statement: expect_version
SET @sqlq_check = IF(
    (SELECT MAX(version + 0) FROM sqlq_ledger WHERE part LIKE 'schema%') BETWEEN {low} AND {high},
    'DO 0', 'CALL sqlq_refuse(''this script is not for the schema version that this database has'')');
PREPARE sqlq_check FROM @sqlq_check;
EXECUTE sqlq_check;
DEALLOCATE PREPARE sqlq_check;
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
REPLACE INTO sqlq_ledger (part, version) VALUES {rows};
-- statement: delete_from_ledger
DELETE FROM sqlq_ledger WHERE part IN ({parts});
-- statement: inventory
-- Each row has an object's sort and name, its definition if this user may read it, how to name it in DROP, and
-- whether it is sure to be usable. One that runs with another user's rights is not, and must be tried.
SELECT IF(table_type = 'VIEW', 'view', 'table'), table_name, NULL, table_name, table_type <> 'VIEW'
FROM information_schema.tables WHERE table_schema = DATABASE() AND LEFT(table_name, 5) = 'sqlq_'
UNION ALL
SELECT 'column', CONCAT(table_name, '.', column_name), NULL, NULL, TRUE
FROM information_schema.columns WHERE table_schema = DATABASE() AND LEFT(table_name, 5) = 'sqlq_'
UNION ALL
SELECT IF(index_name = 'PRIMARY', 'primary key', 'index'),
       IF(index_name = 'PRIMARY', table_name, CONCAT(table_name, '.', index_name)), NULL, NULL, TRUE
FROM information_schema.statistics WHERE table_schema = DATABASE() AND LEFT(table_name, 5) = 'sqlq_' AND seq_in_index = 1;
-- statement: inventory_of_routines
SELECT 'procedure', routine_name, NULLIF(routine_definition, ''), routine_name,
       security_type = 'INVOKER' OR definer = CURRENT_USER()
FROM information_schema.routines WHERE routine_schema = DATABASE() AND LEFT(routine_name, 5) = 'sqlq_';
-- statement: has_snapshot_isolation
SHOW SESSION VARIABLES LIKE 'innodb\_snapshot\_isolation';
-- statement: runs_comment
SELECT 0 /*{marker} + 1 */;
-- statement: try_sqlq_jobs
SELECT id FROM sqlq_jobs WHERE id = 0;
-- statement: try_sqlq_add_job
CALL sqlq_add_job(NULL, NULL, NULL, @sqlq_unused);
-- statement: try_sqlq_enqueue
CALL sqlq_enqueue(NULL, NULL, NULL);
-- statement: try_sqlq_enqueue_all
CALL sqlq_enqueue_all('[{"task": "", "args": []}]');
-- statement: missing_rows
SELECT 'sqlq_settings' FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM sqlq_settings)
UNION ALL SELECT 'sqlq_samples' FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM sqlq_samples WHERE taken_at = 0)
UNION ALL SELECT 'sqlq_gate_locks' FROM DUAL WHERE (SELECT count(*) FROM sqlq_gate_locks) < 4096;
-- statement: blockers
-- The server does not say who holds a table, so this names the oldest transactions. It needs the PROCESS privilege.
SELECT CONCAT('the transaction of connection ', p.id, ' (user ', p.user, ' at ', p.host, ', open for ',
              TIMESTAMPDIFF(SECOND, t.trx_started, NOW()), ' s)')
FROM information_schema.innodb_trx t JOIN information_schema.processlist p ON p.id = t.trx_mysql_thread_id
WHERE COALESCE(p.state, '') NOT LIKE 'Waiting for % lock' AND t.trx_started < NOW() - INTERVAL 1 SECOND
ORDER BY p.db <=> DATABASE() DESC, t.trx_started LIMIT 3;
-- statement: likely_blockers
SELECT CONCAT('an open transaction', COALESCE(CONCAT(
           ', perhaps that of connection ', GROUP_CONCAT(id, ' (quiet for ', time, ' s)' ORDER BY time DESC SEPARATOR ' or ')), ''),
           '; with the PROCESS privilege, migrate could tell which')
FROM (SELECT id, time FROM information_schema.processlist
      WHERE db = DATABASE() AND id <> CONNECTION_ID() AND time >= 1 ORDER BY time DESC LIMIT 10) quiet;
-- statement: live_processes
-- This needs no routine, so it suits any release, and an install that is half removed.
SELECT id, kind, hostname, pid FROM sqlq_processes WHERE TIMESTAMPDIFF(MICROSECOND, heartbeat_at, UTC_TIMESTAMP(6)) <= alive_threshold * 1e6
ORDER BY supervisor_id IS NOT NULL, id;
-- statement: lock_tables
LOCK TABLES {tables};
-- statement: unlock_tables
UNLOCK TABLES;
-- statement: count_unended
SELECT count(*) FROM sqlq_job_rows WHERE state IN ('scheduled', 'ready', 'blocked', 'claimed');
-- statement: dependents
-- Each row has the sort and the name of something that may use the queue, and text that names what it uses.
-- The server writes each name in a view with its database, so those that are not the queue's are spoilt here.
SELECT 'view', IF(table_schema = DATABASE(), table_name, CONCAT(table_schema, '.', table_name)),
       REPLACE(REPLACE(CONVERT(view_definition USING utf8mb4), 'sqlq_', '#'), REPLACE(CONCAT('`', DATABASE(), '`.`#'), 'sqlq_', '#'), ' sqlq_')
FROM information_schema.views WHERE view_definition LIKE '%sqlq%';
SELECT 'trigger', CONCAT(trigger_name, ' on ', event_object_table), CONCAT(CONVERT(event_object_table USING utf8mb4), ' ', CONVERT(action_statement USING utf8mb4))
FROM information_schema.triggers WHERE trigger_schema = DATABASE();
SELECT 'table', table_name, referenced_table_name FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE();
