-- The statements with which `pysqlq copy` reads a queue, and fills another. {name} is filled in as text.
-- Rows travel in a common form, which is MySQL's tables but for this:
--   A unique key that a claim has freed has the job 0.
--   A 'debounce' note names a job of its line as its subject, and the target spells the line itself.
--   No note is of the kind 'untie'.
-- A table is read as it is, unless read_TABLE has queries for it. There the result copied_X stands for the column X, and a
-- column that is left out gets its default. finish runs in the last transaction, when every row is there.
-- Locks: none on the source. On the target, keep_others_out waits for producers, and read_mark orders two copies.

-- statement: begin_reading
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL statement_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL extra_float_digits = 1;
-- statement: as_time
(extract(epoch FROM {column}) * 1000000)::bigint
-- statement: as_boolean
{column}::integer
-- statement: as_text
{column}::text
-- statement: digest
-- Each version of a row has the number of the transaction that wrote it.
SELECT count(*), sum(hashtextextended(xmin::text, 0)) FROM {table};
-- statement: last_id
SELECT greatest(coalesce(pg_sequence_last_value('sqlq_job_rows_id_seq'), sqlq_restart_point('sqlq_job_rows_id_seq')),
                (SELECT max(id) FROM sqlq_job_rows), (SELECT max(id) FROM sqlq_finished_rows));
-- statement: read_job_rows
-- By these two marks, MySQL knows to delete a job's steps and aliases along with it.
SELECT f.*, 'finished' AS state, finished_at AS succeeded_at, l.job_id IS NOT NULL AS is_long, a.latest_id
FROM sqlq_finished_rows f LEFT JOIN sqlq_long_jobs l ON l.job_id = f.id
LEFT JOIN (SELECT job_id, max(id) AS latest_id FROM sqlq_aliases GROUP BY job_id) a ON a.job_id = f.id;
SELECT * FROM sqlq_job_rows;
-- statement: read_unique_keys
SELECT *, 0 AS producer FROM sqlq_unique_keys;
-- statement: read_notes
-- A signal's note holds the number of a transaction, which means nothing to another server.
SELECT *, CASE kind WHEN 'signal' THEN 0 ELSE after_id END AS copied_after_id FROM sqlq_notes WHERE kind <> 'debounce';
SELECT kind, min(due_at) AS due_at, max(t.job_id) AS subject_id
FROM (SELECT kind, line, min(due_at) AS due_at FROM sqlq_notes WHERE kind = 'debounce' GROUP BY kind, line) n
JOIN sqlq_terms t ON t.debounce_line = n.line GROUP BY kind, line;

-- statement: prepare_transaction
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '60s';
-- A host that vanishes must not keep the next copy out for ever.
SET LOCAL idle_in_transaction_session_timeout = '10min';
-- statement: keep_others_out
LOCK TABLE sqlq_processes, sqlq_settings IN ACCESS EXCLUSIVE MODE;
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
COPY {table} ({columns}) FROM STDIN;
-- statement: set_last_id
SELECT setval('sqlq_job_rows_id_seq', {id});
-- statement: analyze
ANALYZE {table};
-- statement: finish
UPDATE sqlq_terms t SET debounce_line = length(j.task) || ':' || j.task || j.debounce_key
FROM sqlq_job_rows j WHERE j.id = t.job_id AND t.debounce_line <> length(j.task) || ':' || j.task || j.debounce_key;
UPDATE sqlq_notes n SET subject_id = 0, line = (SELECT debounce_line FROM sqlq_terms WHERE job_id = n.subject_id) WHERE kind = 'debounce';
