-- sqlq_refuse_unfinished_copy(): refuses the call if `pysqlq copy` has begun to fill this queue, and has not finished. Until
-- then sqlq_settings has no row, so an enqueue asks only when it has missed that. A claim need not ask, as no worker can register.
-- SQLite: sqlq_insert_group has the same words, since even a call that is not made takes time.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_refuse_unfinished_copy;
CREATE VIEW sqlq_refuse_unfinished_copy (unused) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_refuse_unfinished_copy_call INSTEAD OF INSERT ON sqlq_refuse_unfinished_copy
BEGIN
    SELECT RAISE(ABORT, 'sqlq: this database holds an unfinished copy of a queue; let pysqlq copy finish, or run it again')
    FROM sqlq_ledger WHERE part = 'unfinished copy';
END;
