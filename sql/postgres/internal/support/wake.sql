-- sqlq_wake(): tells sleeping workers, at commit, to look for jobs. A hint: they poll anyway.
-- Locks: none. NOTIFY makes commits queue behind each other, so it is sent once per sleep, not per job.
-- A transaction that has sent NOTIFY can't be prepared for a two-phase commit. So on a server that allows those, only
-- sessions that have set sqlq.wake send it, as the driver's own do.
CREATE OR REPLACE FUNCTION sqlq_wake() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_sequence_last_value('sqlq_sleeping') = 1 THEN
        IF current_setting('max_prepared_transactions') = '0' OR current_setting('sqlq.wake', true) = 'on' THEN
            PERFORM setval('sqlq_sleeping', 0), pg_notify('sqlq', '');
        END IF;
    END IF;
END $$;
