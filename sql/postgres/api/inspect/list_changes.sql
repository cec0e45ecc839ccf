-- sqlq_list_changes(high_id, page_size): a page of the log of changes, from that id down. A row has id, changed_at, who, source,
-- what and jobs.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_changes(high_id bigint, page_size integer)
RETURNS TABLE (id bigint, changed_at double precision, who text, source text, what text, jobs bigint)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT id, date_part('epoch', changed_at), who, source, what, jobs FROM sqlq_changes WHERE id <= high_id ORDER BY id DESC LIMIT page_size
$$;
