-- sqlq_log_change(who, source, what, jobs): adds to the log of changes, and deletes all but its last 10,000 entries. jobs is how
-- many the change reached, or null. who and source are cut to 255 characters, and what to 2,000.
-- Locks: the new row, and waits for those that it deletes.
CREATE OR REPLACE FUNCTION sqlq_log_change(p_who text, p_source text, p_what text, p_jobs bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF num_nulls(p_who, p_source, p_what) > 0 THEN
        PERFORM sqlq_refuse('a change needs its who, source and what');
    END IF;
    INSERT INTO sqlq_changes (changed_at, jobs, who, source, what)
    VALUES (sqlq_now(), p_jobs, left(p_who, 255), left(p_source, 255), left(p_what, 2000));
    DELETE FROM sqlq_changes WHERE id <= (SELECT id FROM sqlq_changes ORDER BY id DESC OFFSET 10000 LIMIT 1);
END $$;
