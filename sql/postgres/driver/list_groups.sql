-- sqlq_list_groups(): a row for each gate at which a whole limit or rate can be overridden, with whether it
-- is divided by a key. A key that only a job has named is not among them.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_groups() RETURNS TABLE (gate text, has_key boolean)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT gate, bool_or(has_key) FROM sqlq_task_groups() GROUP BY gate
$$;
