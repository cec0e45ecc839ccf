-- The view sqlq_reply: what the last operation returned. Read it in the same transaction.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_reply;
CREATE VIEW sqlq_reply AS SELECT reply AS value FROM sqlq_scratch;
