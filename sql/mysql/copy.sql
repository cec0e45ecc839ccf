-- The statements with which `pysqlq copy` reads a queue, and fills another. {name} is filled in as text.
-- Rows travel in a common form, which is MySQL's tables but for this:
--   A unique key that a claim has freed has the job 0.
--   A 'debounce' note names a job of its line as its subject, and the target spells the line itself.
--   No note is of the kind 'untie'.
-- A table is read as it is, unless read_TABLE has queries for it. There the result copied_X stands for the column X, and a
-- column that is left out gets its default. finish runs in the last transaction, when every row is there.
-- Locks: none on the source. On the target, keep_others_out waits for producers, and read_mark orders two copies.

-- statement: begin_reading
-- The server must wait while the target takes a page, and must not answer last_id from a cache.
SET SESSION net_write_timeout = 86400 /*!80003 , information_schema_stats_expiry = 0 */;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY;
-- statement: as_time
TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {column})
-- statement: as_text
CONVERT({column} USING utf8mb4)
-- statement: digest_of_column
COALESCE(CRC32({column}), '')
-- statement: digest
SELECT COUNT(*), SUM(CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {columns}), 256), 15), 16, 10) AS UNSIGNED)) FROM {table};
-- statement: last_id
SELECT COALESCE(auto_increment, 1) - 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows';
-- statement: read_unique_keys
SELECT task, unique_key, COALESCE(job_id, 0) AS job_id, 0 AS producer FROM sqlq_unique_keys;
-- statement: read_edges
-- This and the next leave out what an 'untie' note would delete.
SELECT * FROM sqlq_edges WHERE job_id NOT IN (SELECT subject_id FROM sqlq_notes WHERE kind = 'untie');
-- statement: read_aliases
SELECT * FROM sqlq_aliases WHERE job_id NOT IN (SELECT subject_id FROM sqlq_notes WHERE kind = 'untie');
-- statement: read_long_jobs
SELECT l.*, JSON_MERGE_PATCH(outcome, '{"completed": true}') AS copied_outcome FROM sqlq_long_jobs l;
-- statement: read_notes
SELECT n.*, IF(kind = 'untie', 'verdict', kind) AS copied_kind FROM sqlq_notes n WHERE kind <> 'debounce';
SELECT DISTINCT 'verdict' AS kind, e.parent_id AS subject_id FROM sqlq_notes n JOIN sqlq_edges e ON e.job_id = n.subject_id WHERE n.kind = 'untie';
SELECT kind, MIN(due_at) AS due_at, MAX(t.job_id) AS subject_id
FROM (SELECT kind, line, MIN(due_at) AS due_at FROM sqlq_notes WHERE kind = 'debounce' GROUP BY kind, line) n
JOIN sqlq_terms t ON t.debounce_line = n.line GROUP BY kind, line;

-- statement: prepare
SET SESSION innodb_lock_wait_timeout = 60, lock_wait_timeout = 60 /*!80003 , information_schema_stats_expiry = 0 */;
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- statement: keep_others_out
SELECT id FROM sqlq_processes FOR UPDATE;
SELECT id FROM sqlq_settings FOR UPDATE;
SELECT id FROM sqlq_job_rows LIMIT 1 FOR UPDATE;
-- statement: job_ids
SELECT id FROM sqlq_jobs
-- statement: first_row
SELECT 1 AS one FROM {table} LIMIT 1
-- statement: process_ids
SELECT id FROM sqlq_processes ORDER BY id;
-- statement: delete_settings
DELETE FROM sqlq_settings;
-- statement: read_mark
SELECT version FROM sqlq_ledger WHERE part = 'unfinished copy' FOR UPDATE;
-- statement: empty
TRUNCATE {table};
-- statement: write
INSERT INTO {table} ({columns}) VALUES {values};
-- statement: set_last_id
ALTER TABLE sqlq_job_rows AUTO_INCREMENT = {next_id};
-- statement: analyze
ANALYZE TABLE {table};
-- statement: finish
UPDATE sqlq_unique_keys SET job_id = NULL WHERE job_id = 0;
UPDATE sqlq_terms t STRAIGHT_JOIN sqlq_job_rows j ON j.id = t.job_id
SET t.debounce_line = CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key) WHERE t.debounce_line IS NOT NULL;
UPDATE sqlq_notes n STRAIGHT_JOIN sqlq_terms t ON t.job_id = n.subject_id SET n.line = t.debounce_line WHERE n.kind = 'debounce';
UPDATE sqlq_notes SET subject_id = 0 WHERE kind = 'debounce';
