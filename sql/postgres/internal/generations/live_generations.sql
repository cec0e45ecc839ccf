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

-- sqlq_last_census(): the census in force, or null. A census from another server, which a restore or logical
-- replication has brought, speaks of other transactions. It is known by having been written under another id than its own.
CREATE OR REPLACE FUNCTION sqlq_last_census() RETURNS sqlq_censuses
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN (SELECT CASE WHEN c.xmin::text::bigint = c.id % 4294967296 THEN c END FROM sqlq_censuses c ORDER BY c.id DESC LIMIT 1);
END $$;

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

-- sqlq_read_census(census, newest, list, old): the generations that the last census has listed, which are given as old, and those
-- that may have got rows since. newest is the value of sqlq_generation.
CREATE OR REPLACE FUNCTION sqlq_read_census(p_census sqlq_censuses, p_newest bigint, p_list text, p_old bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_generations bigint[] := array_remove(p_old, greatest(p_census.generation, 0)) || greatest(p_census.generation, 0);
BEGIN
    IF p_census.writers = '{}' AND p_census.generation = p_newest THEN
        RETURN v_generations;
    -- The sequence is null until the first census, and also after logical replication, which brings the rows without it.
    ELSIF p_newest IS NULL AND NOT EXISTS (SELECT FROM sqlq_censuses WHERE generation <> 0) THEN
        RETURN '{0}';
    -- The next census has begun, so writers may have left this one's generation for either of the two that can follow it.
    ELSIF p_census.generation <> p_newest THEN
        v_generations := v_generations || p_census.id || CASE p_census.id WHEN p_newest THEN p_newest ELSE 0 END;
        p_census.written := p_census.written || p_census.writers;
        p_census.writers := p_census.writers || p_census.writers;
    END IF;
    -- A generation that only open transactions have rows in is left out until one of them ends.
    v_generations := ARRAY(
        SELECT unnest(v_generations)
        UNION
        SELECT generation FROM unnest(p_census.writers::text[]::xid8[], p_census.written) awaited (writer, generation)
        WHERE pg_visible_in_snapshot(writer, pg_current_snapshot()) OR writer = pg_current_xact_id_if_assigned());
    -- Under an older snapshot, this transaction's own rows may be in any of the generations since.
    IF p_census.id IS NULL OR p_newest IS NULL OR array_position(v_generations, NULL) IS NOT NULL OR (
            p_census.generation <> p_newest AND current_setting('transaction_isolation') <> 'read committed'
            AND pg_current_xact_id_if_assigned() IS NOT NULL) THEN
        RETURN ARRAY(SELECT sqlq_search_generations(p_list) UNION SELECT greatest(p_newest, 0));
    END IF;
    RETURN v_generations;
END $$;

CREATE OR REPLACE FUNCTION sqlq_live_generations(p_list text) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_newest constant bigint := pg_sequence_last_value('sqlq_generation');
    v_census sqlq_censuses;
BEGIN
    IF v_newest = 0 THEN
        RETURN '{0}';
    END IF;
    v_census := sqlq_last_census();
    RETURN sqlq_read_census(v_census, v_newest, p_list, (v_census.lists ->> p_list)::bigint[]);
END $$;
