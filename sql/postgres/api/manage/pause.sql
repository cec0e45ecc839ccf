-- sqlq_pause(queue): stops workers claiming from the queue. Jobs already claimed still run. Safe to repeat.
-- Locks: the queue's row in sqlq_pauses, which workers only read.
CREATE OR REPLACE FUNCTION sqlq_pause(queue text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF queue IS NULL OR octet_length(queue) NOT BETWEEN 1 AND sqlq_size_limit('name bytes') THEN
        PERFORM sqlq_refuse('the queue name must be text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    END IF;
    INSERT INTO sqlq_pauses (queue) VALUES (queue) ON CONFLICT DO NOTHING;
END $$;
