-- sqlq_wake(): tells sleeping workers, at commit, to look for jobs. A hint: they poll anyway.
-- Locks: none. NOTIFY makes commits queue behind each other, so it is sent once per sleep, not per job.
CREATE OR REPLACE FUNCTION sqlq_wake() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_sequence_last_value('sqlq_sleeping') = 1 THEN
        PERFORM setval('sqlq_sleeping', 0), pg_notify('sqlq', '');
    END IF;
END $$;
