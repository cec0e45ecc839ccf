-- list_declared(): the rows of sqlq_declared, with fingerprint, app and task.
-- Locks: none.

-- statement: read
SELECT fingerprint, app, task FROM sqlq_declared;
