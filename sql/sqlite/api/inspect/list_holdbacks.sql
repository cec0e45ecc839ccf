-- list_holdbacks(min_seconds, min_transactions): on the servers, what keeps dead rows from being removed.
-- SQLite leaves no dead rows, and can't name its readers, so there are never any rows.
-- Locks: none.

-- statement: read
SELECT NULL AS kind, NULL AS name, NULL AS user_name, NULL AS application, :min_seconds AS seconds,
       :min_transactions AS transactions
WHERE 0;
