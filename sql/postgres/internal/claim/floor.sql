-- sqlq_floor(process, dead_entries): returns the process with the floor, which is the lowest id, for its next claim.
-- Call it after a claim, with the number of dead index entries that the claim stepped over. An old snapshot keeps
-- those from vacuum, so there can be millions. For 2 s the worker then starts at the ids of its last claims, and older
-- jobs, such as retries, wait for as long as newer ones fill its calls.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_floor(p_process sqlq_processes, p_dead_entries bigint) RETURNS sqlq_processes
LANGUAGE plpgsql AS $$
DECLARE
    -- Without an old snapshot, the first claim to meet dead entries marks them, and the next one sees none.
    v_lasting constant boolean := least(p_dead_entries, p_process.dead_entries) >= 50000;
BEGIN
    IF p_process.floor_id IS NULL THEN
        p_process.dead_entries := p_dead_entries;
        IF NOT v_lasting THEN
            RETURN p_process;
        END IF;
        p_process.floor_until := sqlq_now() + interval '2 s';
    END IF;
    -- Adding 0 keeps the planner from reading the whole primary key in order.
    SELECT min(id + 0) INTO p_process.floor_id FROM sqlq_job_rows
    WHERE state = 'claimed' AND process_id = p_process.id AND claim_seq = p_process.seq;
    RETURN p_process;
END $$;
