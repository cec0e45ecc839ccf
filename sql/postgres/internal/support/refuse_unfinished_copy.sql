-- sqlq_refuse_unfinished_copy(): refuses the call if `pysqlq copy` has begun to fill this queue, and has not finished. Until
-- then sqlq_settings has no row, so an enqueue asks only when it has missed that. A claim need not ask, as no worker can register.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_refuse_unfinished_copy() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM sqlq_ledger WHERE part = 'unfinished copy') THEN
        PERFORM sqlq_refuse('this database holds an unfinished copy of a queue; let pysqlq copy finish, or run it again');
    END IF;
END $$;
