-- sqlq_move_on(list, census_id, newest, previous, spare): moves a list's rows out of its old generations, so that searches can
-- leave those out. They go to the list's home, which is a generation below 1 that only lasting rows are in. Once that has
-- many dead entries, a new home takes its place. The previous generation is spared, since most of its rows will soon be gone.
-- Each generation may move a few rows, and spare is how many more they may move together. It returns how many of those were
-- spent, the generations that the list has from now on and, for ready jobs, the ranges of the old ones.
-- Locks: tries the rows. The caller holds the lock of the census.

-- sqlq_inhabited(list, generations, ranges): those of the generations that have a row, in order. Narrowed ranges already say so.
-- Here and below, the generation is a range and is sorted on, which leaves the planner only the index that leads with it.
CREATE OR REPLACE FUNCTION sqlq_inhabited(p_list text, p_generations bigint[], p_ranges sqlq_range[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    IF p_ranges IS NOT NULL THEN
        RETURN ARRAY(SELECT DISTINCT generation FROM unnest(p_ranges) ORDER BY 1);
    ELSIF p_generations <> '{}' THEN
        EXECUTE format('SELECT ARRAY(SELECT g FROM unnest($1) g WHERE %s ORDER BY g)', (
            SELECT string_agg(format('(SELECT true FROM %I WHERE %s AND generation BETWEEN g AND g ORDER BY generation LIMIT 1)', table_name, condition), ' OR ')
            FROM sqlq_aging_indexes() WHERE list = p_list))
        INTO p_generations USING p_generations;
    END IF;
    RETURN p_generations;
END $$;

-- sqlq_is_littered(list, generation, ranges): whether the searches in a generation meet too many dead entries. It reads much as
-- they do, but only the first few hundred rows, gates or keys. The column ctid makes it fetch each live row, since an entry
-- that leads to no fetch counts as dead.
CREATE OR REPLACE FUNCTION sqlq_is_littered(p_list text, p_generation bigint, p_ranges sqlq_range[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_dead constant bigint := sqlq_dead_entries(NULL);
    v_index record;
BEGIN
    IF p_list = 'ready' THEN
        PERFORM (SELECT count(ctid) FROM (
            SELECT ctid FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = p_generation AND j.queue = h.queue AND (j.priority, j.fair_key, j.id) >= (h.priority, '', h.id)
            ORDER BY j.priority, j.fair_key, j.id LIMIT 200) first)
        FROM (SELECT * FROM sqlq_ready_heads(p_ranges) WHERE generation = p_generation LIMIT 20) h;
    ELSIF p_list = 'waiters' THEN
        PERFORM (SELECT ctid FROM sqlq_job_rows WHERE waits_on = gate AND generation = p_generation ORDER BY queue, priority, fair_key, id LIMIT 1)
        FROM (SELECT gate FROM sqlq_waited_gates() LIMIT 100) gates;
    ELSE
        FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list = p_list LOOP
            EXECUTE format('SELECT count(ctid) FROM (SELECT ctid FROM %I WHERE %s AND generation BETWEEN $1 AND $1 ORDER BY generation LIMIT 1000) first',
                           v_index.table_name, v_index.condition) USING p_generation;
        END LOOP;
    END IF;
    IF p_list = 'terms' THEN
        PERFORM FROM (
            WITH RECURSIVE heads (order_key, address) AS (
                SELECT '' COLLATE "C", NULL::tid
                UNION ALL
                SELECT next.* FROM heads, LATERAL (
                    SELECT order_key, ctid FROM sqlq_terms WHERE generation = p_generation AND order_key > heads.order_key ORDER BY order_key LIMIT 1) next)
            SELECT * FROM heads LIMIT 200) first;
    END IF;
    RETURN sqlq_dead_entries(NULL) - v_dead > (SELECT min(most_dead) FROM sqlq_aging_indexes() WHERE list = p_list);
END $$;

-- sqlq_move_rows(list, from, to, most): moves the last rows of a generation, so that it leaves no dead entry before the others.
-- Returns how many it moved.
CREATE OR REPLACE FUNCTION sqlq_move_rows(p_list text, p_from bigint, p_to bigint, p_most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_index record;
    v_count integer;
    v_moved integer := 0;
BEGIN
    FOR v_index IN SELECT * FROM sqlq_aging_indexes() WHERE list = p_list LOOP
        EXECUTE format($query$
            UPDATE %1$I SET generation = $2 WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM %1$I WHERE %2$s AND generation BETWEEN $1 AND $1 ORDER BY %3$s DESC LIMIT $3 FOR UPDATE SKIP LOCKED)) $query$,
            v_index.table_name, v_index.condition, replace('generation, ' || v_index.columns, ',', ' DESC,'))
        USING p_from, p_to, p_most - v_moved;
        GET DIAGNOSTICS v_count = ROW_COUNT;
        v_moved := v_moved + v_count;
    END LOOP;
    RETURN v_moved;
END $$;

-- sqlq_move_ready(ranges, from, to, most): does the same for ready jobs. It leaves any that has been committed outside the ranges
-- since, as those are to show where the moved jobs are.
CREATE OR REPLACE FUNCTION sqlq_move_ready(p_ranges sqlq_range[], p_from bigint, p_to bigint, p_most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_moved integer;
BEGIN
    PERFORM setval('sqlq_moving_since', (date_part('epoch', clock_timestamp()) * 1000)::bigint - 1);
    UPDATE sqlq_job_rows SET generation = p_to WHERE ctid = ANY (ARRAY(
        SELECT last.ctid FROM unnest(p_ranges) r, LATERAL (
            SELECT ctid FROM sqlq_job_rows j
            WHERE j.state = 'ready' AND j.generation = r.generation AND j.queue <= r.last_name
              AND (j.queue, j.priority, j.fair_key, j.id) >= (r.first_name, r.priority, '', r.id)
            ORDER BY j.queue DESC, j.priority DESC, j.fair_key DESC, j.id DESC LIMIT p_most FOR UPDATE SKIP LOCKED) last
        WHERE r.generation = p_from LIMIT p_most));
    GET DIAGNOSTICS v_moved = ROW_COUNT;
    RETURN v_moved;
END $$;

-- sqlq_is_moving(): whether a census holds ready jobs that it is moving. A claim must not take the jobs behind those, unless
-- that census has been left open for a second.
CREATE OR REPLACE FUNCTION sqlq_is_moving() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_since constant timestamptz := to_timestamp(pg_sequence_last_value('sqlq_moving_since') / 1000.0);
BEGIN
    IF v_since BETWEEN clock_timestamp() - interval '1 s' AND clock_timestamp() THEN
        RETURN ((sqlq_last_census()).taken_at >= v_since) IS NOT TRUE;
    END IF;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION sqlq_move_on(
    p_list text, p_census_id bigint, p_newest bigint, p_previous bigint, p_spare integer,
    OUT spent integer, OUT generations bigint[], OUT ranges sqlq_range[])
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    v_few constant integer := sqlq_size_limit('moves per census') / 10;
    v_current constant bigint := greatest(p_newest, 0);
    v_home bigint := 0;
    v_sources bigint[];
    v_from bigint;
BEGIN
    IF p_list = 'ready' THEN
        ranges := sqlq_narrow_ranges(ARRAY(SELECT r FROM unnest(sqlq_ready_ranges()) r WHERE r.generation <> v_current));
    END IF;
    generations := sqlq_inhabited(p_list, array_remove(sqlq_live_generations(p_list), v_current), ranges);
    IF p_newest > 0 THEN
        v_home := CASE WHEN generations[1] <= 0 AND NOT sqlq_is_littered(p_list, generations[1], ranges) THEN generations[1]
                       ELSE least(-p_census_id, generations[1] - 1) END;
    END IF;

    spent := 0;
    v_sources := array_remove(array_remove(generations, v_home), p_previous);
    FOREACH v_from IN ARRAY v_sources LOOP
        spent := greatest(spent, spent - v_few + CASE p_list
            WHEN 'ready' THEN sqlq_move_ready(ranges, v_from, v_home, v_few + p_spare - spent)
            ELSE sqlq_move_rows(p_list, v_from, v_home, v_few + p_spare - spent) END);
    END LOOP;
    IF v_sources <> '{}' AND v_home <> v_current THEN
        generations := array_remove(generations, v_home) || v_home;
        ranges := ranges || ARRAY(
            SELECT ROW(v_home, first_name, last_name, priority, id)::sqlq_range FROM unnest(ranges) WHERE generation = ANY (v_sources));
    END IF;
    IF v_sources <> '{}' THEN
        ranges := CASE WHEN p_list = 'ready' THEN sqlq_narrow_ranges(ranges) END;
        generations := sqlq_inhabited(p_list, generations, ranges);
    END IF;
    generations := generations || v_current;
END $$;
