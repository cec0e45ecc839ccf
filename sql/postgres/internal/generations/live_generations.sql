-- sqlq_live_generations(list): the generations that may have rows which the calling statement can see, for one of the lists
-- in sqlq_aging_indexes. A search that names them steps over none of the dead entries that an old snapshot keeps in the others.
-- The answer is exact only within that statement. A caller that keeps it may miss rows that are written or moved later.
-- Locks: none.

-- sqlq_own_generation(): the generation of the rows that this transaction writes. It is the default of each such column too,
-- but a statement that writes many rows calls this once instead.
-- The transaction takes its id before it reads the sequence, so a census knows of every writer that read an older value.
-- One that is older than the newest generation has its id for a generation, so that it keeps no later one open.
CREATE OR REPLACE FUNCTION sqlq_own_generation() RETURNS bigint LANGUAGE sql VOLATILE AS $$
    SELECT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0))
$$;

-- sqlq_aging_indexes(): the indexes that lead with a generation, each with its list, its condition and its other columns.
-- most_dead is how many dead entries the list's searches can afford, which is more where only the dispatcher searches.
CREATE OR REPLACE FUNCTION sqlq_aging_indexes() RETURNS TABLE (list text, table_name text, condition text, columns text, most_dead integer)
LANGUAGE sql IMMUTABLE AS $$
    VALUES ('ready', 'sqlq_job_rows', 'state = ''ready''', 'queue, priority, fair_key, id', 500),
           ('waiters', 'sqlq_job_rows', 'wait_kind = ''limit''', 'waits_on', 500),
           ('waiters', 'sqlq_job_rows', 'wait_kind = ''rate''', 'waits_on', 500),
           ('slots', 'sqlq_slots', 'true', 'gate', 500),
           ('terms', 'sqlq_terms', 'order_key IS NOT NULL', 'order_key, place, place_offset', 500),
           ('terms', 'sqlq_terms', 'debounce_line IS NOT NULL', 'debounce_line', 500),
           ('terms', 'sqlq_terms', 'expires_at IS NOT NULL', 'expires_at', 500),
           ('notes', 'sqlq_notes', 'true', 'due_at', 500),
           ('tallies', 'sqlq_tallies', 'true', 'id', 10000),
           ('scheduled', 'sqlq_job_rows', 'due_at IS NOT NULL', 'due_at, id', 10000)
$$;

-- sqlq_last_census(): the census in force, if there is one. A census from another server, which a restore or logical
-- replication has brought, speaks of other transactions. It is known by having been written under another id than its own.
CREATE OR REPLACE FUNCTION sqlq_last_census() RETURNS SETOF sqlq_censuses LANGUAGE sql STABLE AS $$
    SELECT (last.census).* FROM (SELECT c AS census, c.xmin AS written_by FROM sqlq_censuses c ORDER BY c.id DESC LIMIT 1) last
    WHERE written_by::text::bigint = (last.census).id % 4294967296
$$;

-- sqlq_search_generations(list): finds the generations in the indexes themselves. It steps over every dead entry, so it is
-- only for when no census can say.
CREATE OR REPLACE FUNCTION sqlq_search_generations(p_list text) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
DECLARE
    v_index record;
BEGIN
    FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list = p_list LOOP
        RETURN QUERY EXECUTE format($query$
            WITH RECURSIVE found (generation) AS (
                (SELECT generation FROM %1$I WHERE %2$s ORDER BY generation LIMIT 1)
                UNION ALL
                SELECT next.* FROM found, LATERAL (
                    SELECT generation FROM %1$I WHERE %2$s AND generation > found.generation ORDER BY generation LIMIT 1) next)
            SELECT * FROM found $query$, v_index.table_name, v_index.condition);
    END LOOP;
END $$;

-- sqlq_read_census(list, newest, with_old): does as sqlq_live_generations, given the value of sqlq_generation. Unless with_old, it
-- gives only those that may have got rows since the census.
CREATE OR REPLACE FUNCTION sqlq_read_census(p_list text, p_newest bigint, p_with_old boolean) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    v_census sqlq_censuses;
    v_generations bigint[];
BEGIN
    SELECT * INTO v_census FROM sqlq_last_census();
    v_generations := CASE WHEN p_with_old THEN (v_census.lists ->> p_list)::bigint[] ELSE ARRAY[greatest(v_census.generation, 0)] END;
    IF v_census.writers = '{}' AND v_census.generation = p_newest THEN
        RETURN v_generations;
    END IF;
    -- The next census has begun, so writers may have left this one's generation for either of the two that can follow it.
    IF v_census.generation <> p_newest THEN
        v_generations := v_generations || v_census.id || CASE v_census.id WHEN p_newest THEN p_newest ELSE 0 END;
        v_census.written := v_census.written || v_census.writers;
        v_census.writers := v_census.writers || v_census.writers;
    END IF;
    -- A generation that only open transactions have rows in is left out until one of them ends.
    v_generations := ARRAY(
        SELECT unnest(v_generations)
        UNION
        SELECT generation FROM unnest(v_census.writers::text[]::xid8[], v_census.written) awaited (writer, generation)
        WHERE pg_visible_in_snapshot(writer, pg_current_snapshot()) OR writer = pg_current_xact_id_if_assigned());
    IF v_census.id IS NULL OR array_position(v_generations, NULL) IS NOT NULL THEN
        RETURN ARRAY(SELECT sqlq_search_generations(p_list) UNION SELECT greatest(p_newest, 0));
    END IF;
    RETURN v_generations;
END $$;

CREATE OR REPLACE FUNCTION sqlq_live_generations(p_list text) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN pg_sequence_last_value('sqlq_generation') <> 0
                THEN sqlq_read_census(p_list, pg_sequence_last_value('sqlq_generation'), true) ELSE '{0}' END;
END $$;
