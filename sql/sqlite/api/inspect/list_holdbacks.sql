-- list_holdbacks(min_seconds, min_transactions): up to 20 things that keep the database from removing dead rows, oldest
-- first. A row has kind, name, user_name, application, seconds, which is its age, and transactions. One is listed if it has
-- reached min_seconds or, where its age is null, min_transactions. No query's text is returned.
-- SQLite: it leaves no dead rows, and can't name its readers, so there are never any rows.
-- Locks: none.

-- statement: read
SELECT NULL AS kind, NULL AS name, NULL AS user_name, NULL AS application, :min_seconds AS seconds,
       :min_transactions AS transactions
WHERE 0;
