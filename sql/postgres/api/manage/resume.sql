-- sqlq_resume(queue): lets workers claim from the queue again. Safe to repeat.
-- Locks: the queue's row in sqlq_pauses, which workers only read.
CREATE OR REPLACE FUNCTION sqlq_resume(queue text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM sqlq_pauses p WHERE p.queue = sqlq_resume.queue;
    PERFORM sqlq_wake();
END $$;
