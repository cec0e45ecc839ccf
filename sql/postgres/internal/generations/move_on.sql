-- sqlq_move_on(list, census_id, newest, previous, spare): moves a list's rows out of its old generations, so that searches can
-- leave those out. They go to the list's home, which is a generation below 1 that only lasting rows are in. Once that has
-- many dead entries, a new home takes its place. The previous generation is spared, since most of its rows will soon be gone.
-- Each generation may move a few rows, and spare is how many more they may move together. It returns how many of those were
-- spent, and the generations that the list has from now on.
-- Locks: tries the rows. The caller holds the lock of the census.

-- sqlq_inhabited(list, generations): those of the generations that have a row.
-- Here and below, the generation is a range and is sorted on, which leaves the planner only the index that leads with it.
CREATE OR REPLACE FUNCTION sqlq_inhabited(p_list text, p_generations bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    IF p_generations <> '{}' THEN
        EXECUTE format('SELECT ARRAY(SELECT g FROM unnest($1) g WHERE %s ORDER BY g)', (
            SELECT string_agg(format('(SELECT true FROM %I WHERE %s AND generation BETWEEN g AND g ORDER BY generation LIMIT 1)', table_name, condition), ' OR ')
            FROM sqlq_aging_indexes() WHERE list = p_list))
        INTO p_generations USING p_generations;
    END IF;
    RETURN p_generations;
END $$;

-- sqlq_is_littered(list, generation): whether the searches in a generation meet too many dead entries. It reads as they do: the
-- first 1,000 rows of an index, or the heads of as many lines.
CREATE OR REPLACE FUNCTION sqlq_is_littered(p_list text, p_generation bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_index record;
    v_dead bigint;
BEGIN
    FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list = p_list LOOP
        v_dead := sqlq_dead_entries(ARRAY[v_index.index_name]);
        -- The column ctid makes it fetch each live row, as an entry that leads to no fetch counts as dead.
        EXECUTE format(CASE WHEN v_index.line IS NULL THEN
            'SELECT count(ctid) FROM (SELECT ctid FROM %1$I WHERE %2$s AND generation BETWEEN $1 AND $1 ORDER BY generation LIMIT 1000) first'
            ELSE $query$
            WITH RECURSIVE heads AS (
                (SELECT ctid, %3$s FROM %1$I WHERE %2$s AND generation BETWEEN $1 AND $1 ORDER BY generation, %3$s LIMIT 1)
                UNION ALL
                SELECT next.* FROM heads, LATERAL (
                    SELECT ctid, %3$s FROM %1$I WHERE %2$s AND (generation, %3$s) > ($1, %4$s) AND generation <= $1
                    ORDER BY generation, %3$s LIMIT 1) next)
            SELECT count(ctid) FROM (SELECT ctid FROM heads LIMIT 1000) first $query$ END,
            v_index.table_name, v_index.condition, v_index.line, regexp_replace(v_index.line, '\w+', 'heads.\&', 'g'))
        USING p_generation;
        IF sqlq_dead_entries(ARRAY[v_index.index_name]) - v_dead > v_index.most_dead THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

-- sqlq_move_rows(list, from, to, most): moves the last rows of a generation, so that it leaves no dead entry before the others.
-- Returns how many it moved.
CREATE OR REPLACE FUNCTION sqlq_move_rows(p_list text, p_from bigint, p_to bigint, p_most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_index record;
    v_count integer;
    v_moved integer := 0;
BEGIN
    IF p_list = 'ready' THEN
        PERFORM setval('sqlq_moving_since', (date_part('epoch', clock_timestamp()) * 1000)::bigint - 1);
    END IF;
    FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list = p_list LOOP
        EXECUTE format($query$
            UPDATE %1$I SET generation = $2 WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM %1$I WHERE %2$s AND generation BETWEEN $1 AND $1 ORDER BY %3$s DESC LIMIT $3 FOR UPDATE SKIP LOCKED)) $query$,
            v_index.table_name, v_index.condition, replace(concat_ws(', ', 'generation', v_index.line, v_index.rest), ',', ' DESC,'))
        USING p_from, p_to, p_most - v_moved;
        GET DIAGNOSTICS v_count = ROW_COUNT;
        v_moved := v_moved + v_count;
    END LOOP;
    RETURN v_moved;
END $$;

-- sqlq_is_moving(): whether a census holds ready jobs that it is moving. A claim must not take the jobs behind those, unless
-- that census has been left open for a second.
CREATE OR REPLACE FUNCTION sqlq_is_moving() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_since constant timestamptz := to_timestamp(pg_sequence_last_value('sqlq_moving_since') / 1000.0);
BEGIN
    IF v_since BETWEEN clock_timestamp() - interval '1 s' AND clock_timestamp() THEN
        RETURN NOT EXISTS (SELECT FROM sqlq_last_census() WHERE taken_at >= v_since);
    END IF;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION sqlq_move_on(
    p_list text, p_census_id bigint, p_newest bigint, p_previous bigint, p_spare integer, OUT spent integer, OUT generations bigint[])
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    v_few constant integer := sqlq_size_limit('moves per census') / 10;
    v_current constant bigint := greatest(p_newest, 0);
    v_old constant bigint[] := sqlq_inhabited(p_list, array_remove(sqlq_live_generations(p_list), v_current));
    v_home bigint := CASE WHEN p_newest <= 0 THEN 0 ELSE least(-p_census_id, v_old[1] - 1) END;
    v_from bigint;
    v_moved integer;
BEGIN
    IF p_newest > 0 AND v_old[1] <= 0 THEN
        v_home := CASE WHEN sqlq_is_littered(p_list, v_old[1]) THEN v_home ELSE v_old[1] END;
    END IF;
    spent := 0;
    generations := v_old || v_current;
    FOREACH v_from IN ARRAY array_remove(array_remove(v_old, v_home), p_previous) LOOP
        v_moved := sqlq_move_rows(p_list, v_from, v_home, v_few + p_spare - spent);
        spent := spent + greatest(v_moved - v_few, 0);
        generations := array_remove(array_remove(generations, v_home), v_from) || v_home || sqlq_inhabited(p_list, ARRAY[v_from]);
    END LOOP;
END $$;
