-- sqlq_count_lost_rows(): how many rows lie where no search looks, as after a change by hand that left a job in a generation
-- which has ended.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_count_lost_rows(OUT lost bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_ranges constant sqlq_range[] := sqlq_ready_ranges();
    v_index record;
    v_count bigint;
BEGIN
    SELECT count(*) INTO lost FROM sqlq_job_rows j WHERE j.state = 'ready' AND NOT EXISTS (
        SELECT FROM unnest(v_ranges) r WHERE j.generation = r.generation AND j.queue <= r.last_name
          AND (j.queue, j.priority, j.fair_key, j.id) >= (r.first_name, r.priority, '', r.id));
    FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list <> 'ready' LOOP
        EXECUTE format('SELECT count(*) FROM %I WHERE %s AND generation <> ALL ($1)', v_index.table_name, v_index.condition)
        INTO v_count USING sqlq_live_generations(v_index.list);
        lost := lost + v_count;
    END LOOP;
END $$;
