-- list_changes(high_id, page_size): a page of the log of changes, from that id down. A row has id, changed_at, who, source,
-- what and jobs.
-- Locks: none.

-- statement: read
SELECT id, changed_at, who, source, what, jobs FROM sqlq_changes WHERE id <= :high_id ORDER BY id DESC LIMIT :page_size;
