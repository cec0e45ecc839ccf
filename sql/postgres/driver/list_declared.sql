-- sqlq_list_declared(): the rows of sqlq_declared, with fingerprint, app and task.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_declared() RETURNS TABLE (fingerprint text, app text, task text)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT fingerprint, app, task FROM sqlq_declared
$$;
