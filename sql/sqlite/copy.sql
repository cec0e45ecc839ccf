-- The statements with which `pysqlq copy` reads a queue, and fills another. {name} is filled in as text.
-- Rows travel in a common form, which is MySQL's tables but for this:
--   A unique key that a claim has freed has the job 0.
--   A 'debounce' note names a job of its line as its subject, and the target spells the line itself.
--   No note is of the kind 'untie'.
-- A table is read as it is, unless read_TABLE has queries for it. There the result copied_X stands for the column X, and a
-- column that is left out gets its default. finish runs in the last transaction, when every row is there.
-- SQLite: write_TABLE runs for each row, where that needs more than an insert. Its {columns} are those that it does not name.
-- Locks: none on the source. On the target, the write lock for each page.

-- statement: begin_reading
-- Whatever is sorted must not have to fit in memory.
PRAGMA temp_store = FILE;
BEGIN;
-- statement: as_time
CAST(round({column} * 1e6) AS INTEGER)
-- statement: as_text
CAST({column} AS TEXT)
-- statement: digest
-- SQLite has no hash, so the driver works one out. data_version would also count changes to the application's tables.
SELECT * FROM {table};
-- statement: last_id
SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'sqlq_job_rows'), 0), coalesce((SELECT max(id) FROM sqlq_job_rows), 0));
-- statement: read_job_rows
SELECT *, run_micros / 1e6 AS run_time, iif(state = 'finished', finished_at, NULL) AS succeeded_at, (place > 0) IS TRUE AS awaits_turn,
       coalesce(order_key, debounce_key, expires_at, iif(is_long, (SELECT l.expires_at FROM sqlq_long_jobs l WHERE l.job_id = id), NULL)) IS NOT NULL AS has_terms
FROM sqlq_job_rows;
-- statement: read_terms
SELECT id AS job_id, coalesce(place, id) AS place, coalesce(place_offset, 0) AS place_offset, expires_at, order_key,
       length(task) || ':' || task || debounce_key AS debounce_line
FROM sqlq_job_rows WHERE (finished_at IS NULL OR place IS NOT NULL)
  AND coalesce(order_key, debounce_key, expires_at, iif(is_long, (SELECT l.expires_at FROM sqlq_long_jobs l WHERE l.job_id = id), NULL)) IS NOT NULL;
-- statement: read_unique_keys
SELECT task, unique_key, id AS job_id, 0 AS producer FROM sqlq_job_rows WHERE unique_key IS NOT NULL;
SELECT DISTINCT task, freed_key AS unique_key, 0 AS job_id, 0 AS producer FROM sqlq_job_rows j
WHERE process_id IS NOT NULL AND freed_key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows WHERE task = j.task AND unique_key = j.freed_key);
-- statement: read_batch_locks
SELECT b.id, j.batch_id AS outer_id, b.state = 'blocked' OR b.pending > 0 AS is_open FROM sqlq_batches b JOIN sqlq_job_rows j USING (id);
-- statement: read_batch_counts
-- A server reopens a cancelled batch only for a note that takes a member out of its counts. So one goes back in, for read_notes to take.
SELECT *, cancelled + (
    SELECT count(*) FROM sqlq_notes n JOIN sqlq_batches b ON b.id = n.subject_id
    WHERE n.subject_id = c.id AND n.kind = 'count' AND b.state = 'cancelled' AND (b.pending > 0 OR b.finished = b.total)) AS copied_cancelled
FROM sqlq_batch_counts c;
-- statement: read_signals
SELECT rowid AS id, * FROM sqlq_signals;
-- statement: read_notes
SELECT *, -EXISTS (
    SELECT 1 FROM sqlq_batches b
    WHERE b.id = n.subject_id AND n.kind = 'count' AND b.state = 'cancelled' AND (b.pending > 0 OR b.finished = b.total)) AS cancelled
FROM sqlq_notes n WHERE kind <> 'debounce';
SELECT kind, min(n.due_at) AS due_at, max(other.id) AS subject_id FROM sqlq_notes n CROSS JOIN sqlq_job_rows j ON j.id = n.subject_id
CROSS JOIN sqlq_debounced_jobs other ON other.task = j.task AND other.debounce_key = j.debounce_key
WHERE kind = 'debounce' GROUP BY j.task, j.debounce_key;

-- statement: prepare
PRAGMA temp_store = FILE;
-- These keep for finish what only a server's tables have room for.
DROP TABLE IF EXISTS temp.sqlq_copied_notes;
CREATE TEMP TABLE sqlq_copied_notes (kind, subject_id, due_at, after_id, total, finished, failed, cancelled, line);
DROP TABLE IF EXISTS temp.sqlq_copied_outcomes;
CREATE TEMP TABLE sqlq_copied_outcomes (outcome);
-- statement: job_ids
SELECT id FROM sqlq_jobs
-- statement: first_row
SELECT 1 AS one FROM {table} LIMIT 1
-- statement: process_ids
SELECT id FROM sqlq_processes ORDER BY id;
-- statement: delete_settings
DELETE FROM sqlq_settings;
-- statement: read_mark
SELECT version FROM sqlq_ledger WHERE part = 'unfinished copy';
-- statement: empty
DELETE FROM {table};
-- statement: write
INSERT INTO {table} ({columns}) VALUES ({values});
-- statement: write_job_rows
-- On a server, an expired job may still name a key that another has taken.
INSERT INTO sqlq_job_rows ({columns}, unique_key, run_micros) VALUES ({values}, NULL, CAST(:run_time * 1e6 + 0.5 AS INTEGER));
-- statement: write_unique_keys
UPDATE sqlq_job_rows SET unique_key = :unique_key WHERE id = :job_id AND finished_at IS NULL;
-- statement: write_terms
UPDATE sqlq_job_rows SET place = :place, place_offset = :place_offset WHERE id = :job_id AND :order_key IS NOT NULL;
-- statement: write_joins
INSERT INTO sqlq_joins (job_id, joined_id, is_child) VALUES (:job_id, :joined_id, :is_child)
ON CONFLICT DO UPDATE SET is_child = max(is_child, excluded.is_child);
-- statement: write_long_jobs
INSERT INTO sqlq_long_jobs ({columns}) VALUES ({values});
INSERT INTO sqlq_copied_outcomes SELECT :outcome FROM sqlq_job_rows WHERE id = :job_id AND process_id = -1;
-- statement: write_signals
-- A server drops or moves the others once it follows their notes.
INSERT OR IGNORE INTO sqlq_signals ({columns}, job_id) SELECT {values}, id FROM sqlq_job_rows
WHERE id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = :job_id), :job_id) AND (state <> 'finished' OR is_long);
-- statement: write_notes
INSERT INTO sqlq_copied_notes VALUES (
    :kind, coalesce(:subject_id, 0), coalesce(:due_at, 0), coalesce(:after_id, 0),
    coalesce(:total, 0), coalesce(:finished, 0), coalesce(:failed, 0), coalesce(:cancelled, 0), :line);
-- statement: set_last_id
DELETE FROM sqlite_sequence WHERE name = 'sqlq_job_rows';
INSERT INTO sqlite_sequence (name, seq) VALUES ('sqlq_job_rows', {id});
-- statement: finish
-- This does at once what a server has left to the notes that SQLite does without. The counts come first, as endings read them.
UPDATE sqlq_batch_counts AS c
SET total = c.total + n.total, finished = c.finished + n.finished, failed = c.failed + n.failed, cancelled = c.cancelled + n.cancelled
FROM (SELECT subject_id, sum(total) AS total, sum(finished) AS finished, sum(failed) AS failed, sum(cancelled) AS cancelled
      FROM sqlq_copied_notes WHERE kind = 'count' GROUP BY subject_id) n WHERE c.id = n.subject_id;
DELETE FROM sqlq_batch_counts WHERE id NOT IN (SELECT id FROM sqlq_job_rows);
INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id)
SELECT kind, subject_id, due_at, after_id FROM sqlq_copied_notes
WHERE kind NOT IN ('count', 'debounce', 'verdict', 'signal', 'commit', 'turn', 'expiry', 'fair') ORDER BY rowid;
-- A job that joins a batch while that is being cancelled is cancelled too.
INSERT INTO sqlq_notes (kind, subject_id, after_id)
SELECT 'cancel', j.id, min(after_id) FROM sqlq_copied_notes CROSS JOIN sqlq_job_rows j ON j.id = subject_id
WHERE kind = 'count' AND total > 0 AND j.state = 'blocked' AND j.cancel_requested GROUP BY j.id;
INSERT INTO sqlq_notes (kind, subject_id, due_at)
SELECT kind, j.id, min(n.due_at) FROM sqlq_copied_notes n CROSS JOIN sqlq_job_rows j ON j.id = subject_id
WHERE kind = 'count' GROUP BY j.id HAVING j.state <> 'cancelled' OR sum(failed + cancelled) <> sum(total);
INSERT INTO sqlq_notes (kind, subject_id) SELECT DISTINCT 'joins', job_id FROM sqlq_joins
WHERE job_id NOT IN (SELECT id FROM sqlq_job_rows) AND job_id NOT IN (SELECT subject_id FROM sqlq_notes WHERE kind = 'joins');
INSERT INTO sqlq_drop_verdicts SELECT json_array(subject_id) FROM sqlq_copied_notes WHERE kind = 'verdict';
UPDATE sqlq_fairness SET is_used = 1 WHERE EXISTS (SELECT 1 FROM sqlq_copied_notes WHERE kind = 'fair');
INSERT INTO sqlq_extend_expiries
SELECT json_array(subject_id), nullif(after_id, 9223372036854775807) / 1e6 FROM sqlq_copied_notes WHERE kind = 'expiry';
INSERT INTO sqlq_wake_receiver
SELECT id, now FROM sqlq_clock, sqlq_job_rows WHERE state <> 'finished' AND id IN (
    SELECT coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = subject_id), subject_id) FROM sqlq_copied_notes WHERE kind = 'signal');
-- A debounced enqueue that a server has yet to merge.
UPDATE sqlq_job_rows SET waits_on = 'earlier job', run_at = min(run_at, coalesce(created_at + max_wait, run_at)) WHERE waits_on = 'debounce';
INSERT INTO sqlq_merge_debounced
SELECT DISTINCT task, debounce_key, now FROM sqlq_clock, sqlq_copied_notes CROSS JOIN sqlq_job_rows j ON j.id = subject_id WHERE kind = 'debounce';
INSERT INTO sqlq_pass_turns SELECT DISTINCT line, now FROM sqlq_clock, sqlq_copied_notes WHERE kind = 'turn';
-- A job whose outcome has waited for the transaction that completed it.
UPDATE sqlq_tokens SET process_id = -1 WHERE job_id IN (SELECT outcome ->> 'id' FROM sqlq_copied_outcomes);
INSERT INTO sqlq_close_tokens SELECT -1, json_array(json(outcome)) FROM sqlq_copied_outcomes;
INSERT INTO sqlq_settle_claims SELECT -1, json_array(json(outcome)) FROM sqlq_copied_outcomes;
