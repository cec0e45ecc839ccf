-- sqlq_drain(process_id): has a process and its children claim no more, for as long as they stay registered. Children
-- that register later claim nothing either. Their jobs go on, and their outcomes are recorded. Safe to repeat.
-- Each of their patterns becomes a range that holds no queue's name, so claims and peeks need no test of their own.
-- Locks: waits for the processes' rows in id order, and so for their calls for work.
CREATE OR REPLACE FUNCTION sqlq_drain(process_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM FROM sqlq_processes WHERE process_id IN (id, supervisor_id) ORDER BY id FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM sqlq_refuse('no process has this id');
    END IF;
    -- This looks again, since a child may have registered during the wait.
    WITH marked AS (UPDATE sqlq_processes SET is_draining = true WHERE process_id IN (id, supervisor_id) RETURNING id)
    UPDATE sqlq_process_queues q SET first_name = '', last_name = '' WHERE q.process_id IN (SELECT id FROM marked);
END $$;
