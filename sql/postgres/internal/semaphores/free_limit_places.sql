-- sqlq_free_limit_places(job_ids): frees the places that the jobs hold at limits.
-- PostgreSQL: a slot whose gate is busy is only marked as expired, which needs no gate's lock, and any worker's next call
-- frees it.
-- Locks: as sqlq_free_slots. Then waits for the slots that are left, which only such a call can hold.
CREATE OR REPLACE FUNCTION sqlq_free_limit_places(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_ids constant bigint[] := ARRAY(SELECT id FROM sqlq_slots WHERE job_id = ANY (p_job_ids) AND left(gate, 6) = 'limit:');
BEGIN
    IF v_ids = '{}' THEN
        RETURN;
    ELSIF NOT sqlq_free_slots(v_ids) THEN
        UPDATE sqlq_slots SET expires_at = 'epoch' WHERE id = ANY (v_ids);
    END IF;
END $$;
