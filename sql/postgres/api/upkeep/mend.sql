-- sqlq_mend(): puts right what sqlq_list_damage finds. It does what may have to wait for a lock, and leaves the rest to
-- sqlq_repair. No job is deleted. It is safe to repeat.
-- PostgreSQL: where two jobs have one id, the one in the history gets a new id, since the other may be running or awaited.
-- Locks: waits for a census, and then as sqlq_catch_up_job_ids, sqlq_deregister, sqlq_mend_ties, sqlq_store_rules and sqlq_repair.
CREATE OR REPLACE FUNCTION sqlq_mend() RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF sqlq_count_lost_rows() > 0 THEN  -- With no census, searches look everywhere until the next.
        PERFORM pg_advisory_xact_lock(hashtext('sqlq census'), 'sqlq_censuses'::regclass::oid::integer);
        DELETE FROM sqlq_censuses;
        PERFORM setval('sqlq_generation', -1);
    END IF;
    IF sqlq_job_ids_are_behind() THEN
        PERFORM sqlq_catch_up_job_ids();
    END IF;
    PERFORM setval('sqlq_slots_id_seq', max(id)) FROM sqlq_slots HAVING max(id) > nextval('sqlq_slots_id_seq');
    UPDATE sqlq_finished_rows SET id = nextval('sqlq_job_rows_id_seq') WHERE id IN (SELECT id FROM sqlq_job_rows);
    PERFORM sqlq_deregister(process_id, false, NULL) FROM (SELECT DISTINCT process_id FROM sqlq_lost_claims()) gone;
    PERFORM sqlq_mend_ties();
    -- Storing no rules has every gate promote again, in case a job that is gone was next in line.
    PERFORM sqlq_store_rules('{}');
    PERFORM sqlq_repair();
END $$;
