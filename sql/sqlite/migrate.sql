-- The statements with which `pysqlq migrate`, `check` and `uninstall` inspect and change an install. {name} is filled in as text.
-- Locks: a whole migration is one transaction, under the write lock. Waiting for that holds up nobody else.

-- statement: unfit
SELECT 'SQLite 3.38 or later is needed, and this is ' || sqlite_version()
WHERE CAST(substr(sqlite_version(), 3) AS INTEGER) < 38;
-- statement: prepare
PRAGMA busy_timeout = 1000;
-- statement: prepare_script
PRAGMA busy_timeout = 60000;
PRAGMA journal_mode = WAL;
-- statement: expect_version
-- Outside a trigger, a bad JSON path is the only way to raise an error.
SELECT json_extract('{}', 'sqlq: this script is not for the schema version that this database has')
WHERE (SELECT max(version + 0) FROM sqlq_ledger WHERE part LIKE 'schema%') NOT BETWEEN {low} AND {high};
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
REPLACE INTO sqlq_ledger (part, version) VALUES {rows};
-- statement: delete_from_ledger
DELETE FROM sqlq_ledger WHERE part IN ({parts});
-- statement: inventory
-- Each row has an object's sort and name, its definition, how to name it in DROP, and whether it can be used.
WITH ours AS (SELECT * FROM sqlite_schema WHERE name GLOB 'sqlq_*'), tables AS MATERIALIZED (SELECT name FROM ours WHERE type = 'table')
SELECT type, name, sql, name, 1 FROM ours
UNION ALL SELECT 'column', t.name || '.' || c.name, NULL, NULL, 1 FROM tables t, pragma_table_info(t.name) c
UNION ALL SELECT 'primary key', t.name, NULL, NULL, 1 FROM tables t, pragma_table_info(t.name) c WHERE c.pk = 1;
-- statement: missing_rows
SELECT 'sqlq_settings' WHERE NOT EXISTS (SELECT 1 FROM sqlq_settings)
UNION ALL SELECT 'sqlq_samples' WHERE NOT EXISTS (SELECT 1 FROM sqlq_samples WHERE taken_at = 0)
UNION ALL SELECT 'sqlq_scratch' WHERE NOT EXISTS (SELECT 1 FROM sqlq_scratch);
-- statement: live_processes
-- This needs no routine, so it suits any release, and an install that is half removed.
SELECT id, kind, hostname, pid FROM sqlq_processes WHERE (julianday('now') - 2440587.5) * 86400 - heartbeat_at <= alive_threshold
ORDER BY supervisor_id IS NOT NULL, id;
-- statement: count_unended
SELECT count(*) FROM sqlq_job_rows WHERE state IN ('scheduled', 'ready', 'blocked', 'claimed');
-- statement: dependents
-- Each row has the sort and the name of something that may use the queue, and text that names what it uses.
SELECT type, name, sql FROM sqlite_schema WHERE type IN ('view', 'trigger')
UNION ALL SELECT type, name, k.[table] FROM sqlite_schema, pragma_foreign_key_list(name) k WHERE type = 'table';
