-- sqlq_with_last_call(process) and sqlq_save_call(process, last_seq): read and write what each call for work leaves to the next.
-- That is kept in the process's own row. Beside an old snapshot, every read of that row would pass each of its old versions,
-- so there each call has a row of its own in sqlq_calls, and the newest is found first.
-- Locks: the caller holds the process's row.
CREATE OR REPLACE FUNCTION sqlq_with_last_call(INOUT p_process sqlq_processes) LANGUAGE plpgsql AS $$
BEGIN
    SELECT seq, fair_cursors INTO p_process.seq, p_process.fair_cursors FROM sqlq_calls
    WHERE process_id = p_process.id ORDER BY seq DESC LIMIT 1;
END $$;

CREATE OR REPLACE FUNCTION sqlq_save_call(p_process sqlq_processes, p_last_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_has_calls constant boolean := pg_sequence_last_value('sqlq_generation') > 0 IS TRUE;
BEGIN
    IF p_process.has_calls THEN
        DELETE FROM sqlq_calls WHERE process_id = p_process.id AND seq = p_last_seq;
    END IF;
    IF v_has_calls THEN
        INSERT INTO sqlq_calls (process_id, seq, called_at, fair_cursors) VALUES (p_process.id, p_process.seq, v_now, p_process.fair_cursors);
        -- The heartbeat may lag a little, since sqlq_prunable reads the calls too.
        IF p_process.has_calls AND p_process.suspect_id IS NOT DISTINCT FROM (SELECT suspect_id FROM sqlq_processes WHERE id = p_process.id)
                AND v_now < p_process.heartbeat_at + make_interval(secs => least(p_process.heartbeat_interval, p_process.alive_threshold) / 4) THEN
            RETURN;
        END IF;
    END IF;
    UPDATE sqlq_processes
    SET seq = p_process.seq, suspect_id = p_process.suspect_id, fair_cursors = p_process.fair_cursors, heartbeat_at = v_now, has_calls = v_has_calls
    WHERE id = p_process.id;
END $$;
